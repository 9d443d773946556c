/* frames: a stack as names and places, innermost first. */
#pragma once

#include <elfutils/libdwfl.h>
#include <stdbool.h>

enum {
    FRAMES_KEPT = 256
};

/* Its texts last until the program exits. */
struct stack_frame {
    const char *function;
    const char *place; /* "solve.c:12", or "libm.so.6+0x2f10" */
    unsigned calls;    /* above 1 in a recursion */
};

struct frames {
    struct stack_frame items[FRAMES_KEPT];
    size_t count;
};

/* A frame that repeats the last is only counted, and one for which there is no room is dropped. */
void frames_add(struct frames *frames, const char *function, const char *place);

/* Adds the function at ADDRESS. WITH_LINES, those that are inlined there come before it. */
void frames_add_address(struct frames *frames, Dwfl *dwfl, Dwarf_Addr address, bool with_lines);
