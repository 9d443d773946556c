#include "mpiexec/stdio/status_line.h"

#include "base/text.h"
#include "process/signals.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    DEFAULT_COLUMNS = 80
};

/* A shell without job control leaves "command &" in its own group, but has it ignore these. */
static bool was_started_in_background(void)
{
    uint32_t keyboard = 1U << SIGINT | 1U << SIGQUIT;
    return (signals_ignored() & keyboard) == keyboard;
}

static bool is_in_foreground(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground < 0 || foreground == getpgrp();
}

bool status_line_open(struct status_line *line)
{
    const int flags = O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    const char *kind = getenv("TERM");
    if (line->fd)
        return true;
    if (!isatty(STDERR_FILENO) || (kind && text_equal(kind, "dumb")) || was_started_in_background())
        return false;
    /* After su, the terminal is open to us only as the one that controls us. */
    int fd = open(tcgetpgrp(STDERR_FILENO) < 0 ? "/proc/self/fd/2" : "/dev/tty", flags);
    line->fd = fd < 0 ? 0 : fd;
    return line->fd;
}

void status_line_close(struct status_line *line)
{
    status_line_hide(line);
    if (line->fd)
        close(line->fd);
    line->fd = 0;
}

void status_line_show(struct status_line *line, const char *text)
{
    if (!is_in_foreground()) {
        line->shown = false; /* the shell has written over it */
        return;
    }
    /* A line that wrapped could not be erased. */
    struct winsize size = {0};
    ioctl(line->fd, TIOCGWINSZ, &size);
    int room = (size.ws_col ? size.ws_col : DEFAULT_COLUMNS) - 1;
    char *drawing = text_format("\r%.*s\033[K", room, text);
    line->shown |= write(line->fd, drawing, strlen(drawing)) > 0;
    free(drawing);
}

bool status_line_hide(struct status_line *line)
{
    const ssize_t len = sizeof STATUS_LINE_ERASER - 1;
    bool needs_erasing = line->shown && is_in_foreground();
    line->shown = false;
    return !needs_erasing || write(line->fd, STATUS_LINE_ERASER, len) == len;
}
