/* backtrace: turns what a stack tool printed into one line that ranks can have in common. */
#pragma once

#include "base/buffer.h"

enum {
    BACKTRACE_LENGTH_MAX = 130
};

/* Appends the first thread's functions, as in "main > solve > MPI_Barrier". What lies outside main
 * or inside an MPI call is left out. False, appending nothing, if OUTPUT has no frame. */
bool backtrace_summarise(struct bytes output, struct buffer *out);
