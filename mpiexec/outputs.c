#include "mpiexec/outputs.h"

#include "base/memory.h"
#include "base/table.h"
#include "base/text.h"
#include "mpiexec/labels.h"
#include "process/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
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
    bool is_pipe;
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
    char *labels[STREAM_COUNT]; /* patterns */
    int *rank_digits;           /* by job, in the names of copies */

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
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        outputs->labels[stream] = output_style_label(style, stream);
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
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        free(outputs->labels[stream]);
    free(outputs->rank_digits);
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
    if (file->is_pipe) {
        errno = ESPIPE;
        return -1;
    }
    if (outputs->open_count == OPEN_FILES_MAX)
        outputs_close(outputs);
    int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY;
    file->fd = open(file->path, flags, DEFFILEMODE);
    if (file->fd < 0 && errno == EMFILE) {
        outputs_close(outputs);
        file->fd = open(file->path, flags, DEFFILEMODE);
    }
    if (file->fd < 0 && errno == ENOENT) {
        make_parents(file->path);
        file->fd = open(file->path, flags, DEFFILEMODE);
    }
    if (file->fd < 0)
        return -1;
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

/* What an earlier run has left must not pass for this run's. */
static void take_over(const struct outputs *outputs, struct file *file)
{
    struct stat info;
    if (stat(file->path, &info) < 0)
        return;
    file->ours = console_stream_at(file->path);
    file->is_pipe = S_ISFIFO(info.st_mode);
    bool is_stale = file->ours == STREAM_COUNT && S_ISREG(info.st_mode) && info.st_size > 0;
    if (is_stale && truncate(file->path, 0) < 0)
        complain(outputs, file);
}

/* The file that outputs->path names. It is emptied when the run first names it. */
static struct file *named_file(struct outputs *outputs)
{
    struct bytes path = buffer_bytes(&outputs->path);
    struct file *file = table_get(&outputs->files, path);
    if (!file) {
        file = memory_zeroed(1, sizeof *file);
        *file = (struct file){.path = text_from_bytes(path), .fd = -1, .ours = STREAM_COUNT};
        table_put(&outputs->files, path, file);
        take_over(outputs, file);
    }
    return file;
}

/* The file that takes the place of the console, or NULL. */
static struct file *redirection_of(struct outputs *outputs, const struct origin *origin)
{
    const char *pattern = outputs->style->files[origin->stream];
    if (!pattern)
        return NULL;
    buffer_resize(&outputs->path, 0);
    pattern_expand(pattern, origin, (struct moment){0, outputs->start_date}, &outputs->path);
    return named_file(outputs);
}

/* The file that gets a copy, or NULL. */
static struct file *copy_of(struct outputs *outputs, const struct origin *origin)
{
    const struct output_style *style = outputs->style;
    if (!style->copy_name)
        return NULL;
    struct buffer *path = &outputs->path;
    struct proc proc = origin->proc;
    int digits = outputs->rank_digits[proc.job];
    const char *stream = origin->stream == STREAM_STDOUT ? "out" : "err";
    buffer_resize(path, 0);
    buffer_append(path, bytes_of(style->copy_name));
    if (style->copy_layout == COPY_IN_DIRECTORY)
        buffer_printf(path, "/%u", proc.job + 1);
    if (style->copy_layout == COPY_IN_FILES)
        buffer_printf(path, ".%u.%0*u.%s", proc.job + 1, digits, proc.rank, stream);
    else
        buffer_printf(path, "/rank.%0*u/std%s", digits, proc.rank, stream);
    return named_file(outputs);
}

static bool is_wanted(const struct outputs *outputs, struct proc proc)
{
    return !outputs->style->ranks ||
           (proc.job == 0 && rank_ranges_have(&outputs->wanted, proc.rank));
}

/* As under Open MPI, a copy exists even if its rank stays silent. */
static void prepare_files(struct outputs *outputs, const struct origin *origin)
{
    redirection_of(outputs, origin);
    struct file *copy = copy_of(outputs, origin);
    bool is_merged = origin->stream == STREAM_STDERR && outputs->style->merge_stderr;
    if (!copy || is_merged || !is_wanted(outputs, origin->proc))
        return;
    if (copy->fd < 0 && copy->ours == STREAM_COUNT && open_file(outputs, copy) < 0)
        complain(outputs, copy);
}

void outputs_add_job(struct outputs *outputs, const struct job_spec *spec,
                     const struct nodes *nodes)
{
    const struct output_style *style = outputs->style;
    if (spec->dry_run ||
        (!style->copy_name && !style->files[STREAM_STDOUT] && !style->files[STREAM_STDERR]))
        return;
    outputs->rank_digits = memory_grow(outputs->rank_digits, spec->id, sizeof(int));
    outputs->rank_digits[spec->id] = snprintf(NULL, 0, "%u", spec->map.size);
    for (uint32_t rank = 0; rank < spec->map.size; rank++) {
        uint32_t node = rankmap_node_of(&spec->map, rank);
        struct origin origin = {{spec->id, rank}, 0, node, nodes_name(nodes, node)};
        for (; origin.stream < STREAM_COUNT; origin.stream++)
            prepare_files(outputs, &origin);
    }
    outputs_close(outputs);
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
    pattern_expand(outputs->labels[origin->stream], origin, now, &outputs->label);
}

void outputs_write(struct outputs *outputs, const struct origin *origin, struct bytes data)
{
    if (!is_wanted(outputs, origin->proc))
        return;
    make_label(outputs, origin);
    struct file *copy = copy_of(outputs, origin);
    if (copy)
        write_to_file(outputs, copy, origin, data);
    struct file *redirection = redirection_of(outputs, origin);
    if (redirection)
        write_to_file(outputs, redirection, origin, data);
    else if (!copy || !outputs->style->copy_only)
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
