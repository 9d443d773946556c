#include "mpiexec/outputs.h"

#include "base/memory.h"
#include "base/table.h"
#include "base/text.h"
#include "mpiexec/labels.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    OPEN_FILES_MAX = 512 /* then all are closed, and opened again as they are needed */
};

struct file {
    char *path;
    int fd; /* -1 while closed */
    bool begun;
    struct open_line line;
};

struct outputs {
    const struct output_style *style;
    struct console *console;
    void (*failed)(void *arg, const char *why);
    void *arg;
    double started;
    struct rank_ranges wanted;

    struct table files; /* by path */
    struct file *open[OPEN_FILES_MAX];
    size_t open_count;
    struct buffer label;
    struct buffer path;
    struct buffer labelled;
};

struct outputs *outputs_create(const struct output_style *style, struct console *console,
                               void (*failed)(void *arg, const char *why), void *arg)
{
    struct outputs *outputs = memory_zeroed(1, sizeof *outputs);
    outputs->style = style;
    outputs->console = console;
    outputs->failed = failed;
    outputs->arg = arg;
    outputs->started = loop_now();
    struct error checked_before;
    if (style->ranks)
        rank_ranges_parse(&outputs->wanted, style->ranks, &checked_before);
    return outputs;
}

static void complain(const struct outputs *outputs, const struct file *file)
{
    struct error err;
    error_from_errno(&err, "some of the job's output is lost: %s", file->path);
    outputs->failed(outputs->arg, err.text);
}

void outputs_close(struct outputs *outputs)
{
    while (outputs->open_count > 0) {
        struct file *file = outputs->open[--outputs->open_count];
        if (close(file->fd) < 0)
            complain(outputs, file);
        file->fd = -1;
    }
}

static void free_file(void *value)
{
    struct file *file = value;
    free(file->path);
    free(file);
}

void outputs_destroy(struct outputs *outputs)
{
    if (!outputs)
        return;
    table_free(&outputs->files, free_file);
    rank_ranges_free(&outputs->wanted);
    buffer_free(&outputs->label);
    buffer_free(&outputs->path);
    buffer_free(&outputs->labelled);
    free(outputs);
}

static void make_parents(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, ACCESSPERMS);
        *slash = '/';
    }
}

/* Non-blocking, so that a pipe with no reader is an error and cannot stop the loop. */
static int open_file(struct outputs *outputs, struct file *file)
{
    if (outputs->open_count == OPEN_FILES_MAX)
        outputs_close(outputs);
    if (!file->begun)
        make_parents(file->path);
    int flags =
        O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK | (file->begun ? 0 : O_TRUNC);
    file->fd = open(file->path, flags, DEFFILEMODE);
    if (file->fd < 0)
        return -1;
    fcntl(file->fd, F_SETFL, O_APPEND);
    file->begun = true;
    outputs->open[outputs->open_count++] = file;
    return 0;
}

static struct file *file_at(struct outputs *outputs, struct bytes path)
{
    struct file *file = table_get(&outputs->files, path);
    if (!file) {
        file = memory_zeroed(1, sizeof *file);
        *file = (struct file){.path = text_from_bytes(path), .fd = -1};
        table_put(&outputs->files, path, file);
    }
    return file;
}

/* To the file whose name is PREFIX, as it is, and then PATTERN. */
static void write_to_file(struct outputs *outputs, const char *prefix, const char *pattern,
                          const struct origin *origin, struct bytes data)
{
    buffer_resize(&outputs->path, 0);
    buffer_append(&outputs->path, bytes_of(prefix));
    pattern_expand(pattern, origin, 0, &outputs->path);
    struct file *file = file_at(outputs, buffer_bytes(&outputs->path));
    if (outputs->label.len > 0) {
        buffer_resize(&outputs->labelled, 0);
        labels_add(&file->line, origin->proc, origin->stream, buffer_bytes(&outputs->label), data,
                   &outputs->labelled);
        data = buffer_bytes(&outputs->labelled);
    }
    ssize_t written = file->fd < 0 ? open_file(outputs, file) : 0;
    while (written >= 0 && data.len > 0) {
        written = write(file->fd, data.data, data.len);
        data = bytes_after(data, written < 0 ? 0 : (size_t)written);
    }
    if (written < 0)
        complain(outputs, file);
}

void outputs_write(struct outputs *outputs, const struct origin *origin, struct bytes data)
{
    const struct output_style *style = outputs->style;
    if (style->ranks &&
        (origin->proc.job > 0 || !rank_ranges_have(&outputs->wanted, origin->proc.rank)))
        return;
    buffer_resize(&outputs->label, 0);
    if (style->timestamp)
        pattern_expand("[%T] ", origin, 0, &outputs->label);
    if (style->label)
        pattern_expand(style->label, origin, loop_now() - outputs->started, &outputs->label);

    if (style->directory)
        write_to_file(outputs, style->directory, "/%G/rank.%r/%s", origin, data);
    if (style->files[origin->stream])
        write_to_file(outputs, "", style->files[origin->stream], origin, data);
    else
        console_write(outputs->console, origin->proc, origin->stream, buffer_bytes(&outputs->label),
                      data);
}
