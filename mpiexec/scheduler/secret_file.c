#include "mpiexec/scheduler/secret_file.h"

#include "base/memory.h"
#include "base/text.h"
#include "process/descriptors.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Its input ends when we do. A scheduler's warning to all of a job's processes must not end it. */
#define REMOVER "trap '' HUP INT QUIT TERM USR1 USR2 XCPU; read -r line; command -p rm -f -- \"$1\""

enum {
    NAME_BYTES = 8
};

struct secret_file {
    char *path;
    struct pair to_remover;
};

/* In a process group of its own, so that a signal to ours spares it. */
static int start_remover(struct secret_file *file, const struct starter *starter, struct error *err)
{
    if (pair_open(&file->to_remover, PAIR_TO_CHILD, err) < 0)
        return -1;
    char *argv[] = {"sh", "-c", REMOVER, "sh", file->path, NULL};
    struct start_plan plan = {
        .program = "/bin/sh",
        .argv = argv,
        .envp = (char *[]){NULL},
        .stdio = {file->to_remover.theirs, -1, -1},
        .leave_terminal = true,
    };
    return process_start(starter, &plan, err) < 0 ? -1 : 0;
}

static int write_new(const char *path, const char *text, struct error *err)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return error_from_errno(err, "cannot create %s", path);
    bool written = write(fd, text, strlen(text)) == (ssize_t)strlen(text);
    return close(fd) == 0 && written ? 0 : error_from_errno(err, "cannot write %s", path);
}

struct secret_file *secret_file_create(const struct starter *starter, const char *text,
                                       struct error *err)
{
    char *digits = text_random(NAME_BYTES, err);
    if (!digits)
        return NULL;
    const char *home = getenv("HOME");
    struct secret_file *file = memory_zeroed(1, sizeof *file);
    file->path = text_format("%s/.volley-secret.%s", home ? home : "", digits);
    file->to_remover = PAIR_NONE;
    free(digits);
    /* In this order, the file is never without its remover. */
    if (start_remover(file, starter, err) == 0 && write_new(file->path, text, err) == 0)
        return file;
    secret_file_destroy(file);
    return NULL;
}

void secret_file_destroy(struct secret_file *file)
{
    if (!file)
        return;
    unlink(file->path);
    pair_close(&file->to_remover);
    free(file->path);
    free(file);
}

const char *secret_file_path(const struct secret_file *file)
{
    return file->path;
}
