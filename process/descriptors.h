/* descriptors: the file descriptors that we inherited, and pipes and sockets to a child. */
#pragma once

#include "base/error.h"
#include "base/stdio_guard.h"

#include <stdbool.h>
#include <stddef.h>

/* Fills any gap among 0, 1 and 2, so that no later descriptor is mistaken for one of them.
 * Reading the stand-in gives end-of-file, and writing to it fails. */
void descriptors_fill_stdio(void);

/* Raises the soft limit by COUNT, unless that many would leave the program half of it. */
void descriptors_make_room(size_t count);

/* Those above 2 that a child would inherit. The caller frees the list. */
int *descriptors_inheritable(size_t *count);

/* Keeps every inherited descriptor above 2 from our children. We leave them open, since the
 * caller may hold a lock through one. */
void descriptors_hide_inherited(void);

/* The same in one system call, which Linux has from 5.11. */
bool descriptors_hide_at_once(void);

/* Lets children inherit FD after all, if it is open. */
void descriptors_pass_on(int fd);

/* The first number from LOWEST that no child would inherit. */
int descriptors_first_private(int lowest);

/* Whether PATH names what FD has open. Of devices only a terminal counts, since /dev/null may stand
 * in, read-only, for a stream that was closed. */
bool descriptors_is_open_as(const char *path, int fd);

/* Our end never blocks, the child's does, and both close on exec. */
struct pair {
    int ours;
    int theirs;
};

enum pair_kind {
    PAIR_SOCKET,
    PAIR_FROM_CHILD,
    PAIR_TO_CHILD,
};

#define PAIR_NONE ((struct pair){-1, -1})

int pair_open(struct pair *pair, enum pair_kind kind, struct error *err);

/* A pseudo-terminal for a child to write to, which changes none of the bytes. */
int pair_open_terminal(struct pair *pair, struct error *err);

/* Closes the child's end and returns ours. */
int pair_keep_ours(struct pair *pair);

/* Closes whatever is still open. */
void pair_close(struct pair *pair);
