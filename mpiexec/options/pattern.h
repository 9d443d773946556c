/* pattern: text with a rank's particulars filled in, for labels and for the names of files.
 *
 *     %r rank   %g job, from 0   %G job, from 1   %R "rank", or "job,rank" if it was spawned
 *     %h host   %p node, from 0  %s stream        %t seconds since the start    %T date and time
 */
#pragma once

#include "control/message.h"

#include <time.h>

struct origin {
    struct proc proc;
    enum stdio_stream stream;
    uint32_t node;
    const char *host;
};

struct moment {
    double seconds; /* since the start */
    time_t date;
};

int pattern_check(const char *pattern, struct error *err);
void pattern_expand(const char *pattern, const struct origin *origin, struct moment moment,
                    struct buffer *out);
