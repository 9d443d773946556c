#include "mpiexec/outputs.h"

#include "base/memory.h"
#include "base/table.h"
#include "base/text.h"
#include "mpiexec/labels.h"
#include "process/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOST "some of the job's output is lost: "

enum {
    OPEN_FILES_MAX = 512 /* then all are closed, and opened again as they are needed */
};

struct file {
    char *path;
    int fd; /* -1 while closed */
    bool begun;
    enum stream ours; /* the stream of the console that it is, or STREAM_COUNT */
    struct open_line line;
};

struct outputs {
    const struct output_style *style;
    struct console *console;
    void (*failed)(void *arg, const char *why);
    void *arg;
    double started;
    time_t start_date;
    bool crossed; /* a rank's stdout has gone to our stderr, or the reverse */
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
    outputs->start_date = time(NULL);
    struct error checked_before;
    if (style->ranks)
        rank_ranges_parse(&outputs->wanted, style->ranks, &checked_before);
    return outputs;
}

static void complain(const struct outputs *outputs, const struct file *file)
{
    struct error err;
    if (errno == ESPIPE)
        error_set(&err, LOST "%s is a pipe; redirect the output of mpiexec itself", file->path);
    else
        error_from_errno(&err, LOST "%s", file->path);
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

/* A pipe is refused, since its reader could stop the loop. */
static int open_file(struct outputs *outputs, struct file *file)
{
    struct stat info;
    if (!file->begun && stat(file->path, &info) == 0 && S_ISFIFO(info.st_mode)) {
        errno = ESPIPE;
        return -1;
    }
    if (outputs->open_count == OPEN_FILES_MAX)
        outputs_close(outputs);
    if (!file->begun)
        make_parents(file->path);
    int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | (file->begun ? 0 : O_TRUNC);
    file->fd = open(file->path, flags, DEFFILEMODE);
    if (file->fd < 0)
        return -1;
    file->begun = true;
    outputs->open[outputs->open_count++] = file;
    return 0;
}

/* Opening /dev/stdout anew would empty the log that it leads to. */
static enum stream console_stream_at(const char *path)
{
    if (descriptors_is_open_as(path, STDOUT_FILENO))
        return STREAM_STDOUT;
    return descriptors_is_open_as(path, STDERR_FILENO) ? STREAM_STDERR : STREAM_COUNT;
}

/* The file whose name is PREFIX, as it is, and then PATTERN. */
static struct file *file_for(struct outputs *outputs, const char *prefix, const char *pattern,
                             const struct origin *origin)
{
    buffer_resize(&outputs->path, 0);
    buffer_append(&outputs->path, bytes_of(prefix));
    pattern_expand(pattern, origin, (struct moment){0, outputs->start_date}, &outputs->path);
    struct bytes path = buffer_bytes(&outputs->path);
    struct file *file = table_get(&outputs->files, path);
    if (!file) {
        file = memory_zeroed(1, sizeof *file);
        *file = (struct file){.path = text_from_bytes(path), .fd = -1};
        file->ours = console_stream_at(file->path);
        table_put(&outputs->files, path, file);
    }
    return file;
}

static void write_to_file(struct outputs *outputs, struct file *file, const struct origin *origin,
                          struct bytes data)
{
    struct bytes label = buffer_bytes(&outputs->label);
    if (file->ours != STREAM_COUNT) {
        outputs->crossed |= file->ours != origin->stream;
        console_write(outputs->console, origin->proc, file->ours, label, data);
        return;
    }
    if (label.len > 0) {
        buffer_resize(&outputs->labelled, 0);
        labels_add(&file->line, origin->proc, origin->stream, label, data, &outputs->labelled);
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

static void make_label(struct outputs *outputs, const struct origin *origin)
{
    const struct output_style *style = outputs->style;
    struct moment now = {loop_now() - outputs->started, time(NULL)};
    buffer_resize(&outputs->label, 0);
    if (style->timestamp)
        pattern_expand("[%T] ", origin, now, &outputs->label);
    if (style->label)
        pattern_expand(style->label, origin, now, &outputs->label);
}

void outputs_write(struct outputs *outputs, const struct origin *origin, struct bytes data)
{
    const struct output_style *style = outputs->style;
    if (style->ranks &&
        (origin->proc.job > 0 || !rank_ranges_have(&outputs->wanted, origin->proc.rank)))
        return;
    make_label(outputs, origin);
    if (style->directory)
        write_to_file(outputs, file_for(outputs, style->directory, "/%G/rank.%r/%s", origin),
                      origin, data);
    const char *pattern = style->files[origin->stream];
    if (pattern)
        write_to_file(outputs, file_for(outputs, "", pattern, origin), origin, data);
    else
        console_write(outputs->console, origin->proc, origin->stream, buffer_bytes(&outputs->label),
                      data);
}

bool outputs_have_room(const struct outputs *outputs, enum stream stream)
{
    const struct console *console = outputs->console;
    if (!outputs->crossed)
        return console_has_room(console, stream);
    return console_has_room(console, STREAM_STDOUT) && console_has_room(console, STREAM_STDERR);
}
