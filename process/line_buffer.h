/* line_buffer: makes stdio write each line at once, so that a crash loses none. Our MPI library
 * does this as it is loaded, and so does the module that Open MPI's programs get preloaded. That
 * is before main, so a setvbuf of the program's own still wins. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdio_ext.h>

static inline void line_buffer_stdout(void)
{
    bool is_unbuffered = __fbufsize(stdout) == 1;
    if (is_unbuffered)
        return;
    setvbuf(stdout, NULL, _IOLBF, 0);
    fflush(stdout);
}
