/* status_line: one line on the terminal of stderr that is rewritten in place. It has a descriptor
 * of its own, which never blocks, so the line is gone before any later output is written. */
#pragma once

#include <stdbool.h>

/* Starts zeroed. */
struct status_line {
    int fd; /* 0 until it is opened */
    bool shown;
};

#define STATUS_LINE_ERASER "\r\033[K"

/* False if stderr is no terminal that can do this. */
bool status_line_open(struct status_line *line);
void status_line_close(struct status_line *line);

/* Does nothing in a background job. */
void status_line_show(struct status_line *line, const char *text);

/* False if the terminal takes nothing now, and the caller must queue STATUS_LINE_ERASER. */
bool status_line_hide(struct status_line *line);
