/* labels: puts a label before each line of output that several ranks share. */
#pragma once

#include "control/message.h"

/* Whose line was left unfinished in one place that output goes to. Starts zeroed. */
struct open_line {
    bool is_open;
    struct proc proc;
    enum stdio_stream stream;
};

/* Appends DATA to OUT with LABEL before each line. A line that another rank left unfinished is
 * ended first, so that no text stands under a wrong label. */
void labels_add(struct open_line *line, struct proc proc, enum stdio_stream stream,
                struct bytes label, struct bytes data, struct buffer *out);
