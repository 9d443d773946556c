#include "mpiexec/stdio/output_routing.h"

#include "base/memory.h"
#include "base/table.h"
#include "base/text.h"
#include "mpiexec/options/number_lists.h"
#include "mpiexec/stdio/labels.h"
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

struct output_file {
    char *path;
    int fd; /* -1 while closed */
    bool is_pipe;
    enum stdio_stream ours; /* the stream of the console that it is, or STREAM_COUNT */
    struct open_line line;
};

struct output_routing {
    const struct output_style *style;
    struct console *console;
    void (*failed)(void *arg, const char *why);
    void *arg;
    double started;
    time_t start_date;
    bool crossed; /* a rank's stdout has gone to our stderr, or the reverse */
    struct idset wanted;
    char *labels[STREAM_COUNT]; /* patterns */
    int *rank_digits;           /* by job, in the names of copies */

    struct table files; /* by path */
    struct output_file *open[OPEN_FILES_MAX];
    size_t open_count;
    struct buffer label;
    struct buffer path;
    struct buffer labelled;
};

struct output_routing *output_routing_create(const struct output_style *style,
                                             struct console *console,
                                             void (*failed)(void *arg, const char *why), void *arg)
{
    struct output_routing *routing = memory_zeroed(1, sizeof *routing);
    routing->style = style;
    routing->console = console;
    routing->failed = failed;
    routing->arg = arg;
    routing->started = loop_now();
    routing->start_date = time(NULL);
    for (enum stdio_stream stream = 0; stream < STREAM_COUNT; stream++)
        routing->labels[stream] = output_style_label(style, stream);
    struct error checked_before;
    if (style->ranks)
        number_lists_ranks(style->ranks, &routing->wanted, &checked_before);
    return routing;
}

static void complain(const struct output_routing *routing, const struct output_file *file)
{
    struct error err;
    if (errno == ESPIPE)
        error_set(&err, LOST "%s is a pipe; redirect the output of mpiexec itself", file->path);
    else
        error_from_errno(&err, LOST "%s", file->path);
    routing->failed(routing->arg, err.text);
}

void output_routing_close(struct output_routing *routing)
{
    while (routing->open_count > 0) {
        struct output_file *file = routing->open[--routing->open_count];
        if (close(file->fd) < 0)
            complain(routing, file);
        file->fd = -1;
    }
}

static void free_file(void *value)
{
    struct output_file *file = value;
    free(file->path);
    free(file);
}

void output_routing_destroy(struct output_routing *routing)
{
    if (!routing)
        return;
    table_free(&routing->files, free_file);
    idset_free(&routing->wanted);
    for (enum stdio_stream stream = 0; stream < STREAM_COUNT; stream++)
        free(routing->labels[stream]);
    free(routing->rank_digits);
    buffer_free(&routing->label);
    buffer_free(&routing->path);
    buffer_free(&routing->labelled);
    free(routing);
}

static void make_parents(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
}

/* A pipe is refused, since its reader could stop the loop. */
static int open_file(struct output_routing *routing, struct output_file *file)
{
    if (file->is_pipe) {
        errno = ESPIPE;
        return -1;
    }
    if (routing->open_count == OPEN_FILES_MAX)
        output_routing_close(routing);
    int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY;
    file->fd = open(file->path, flags, 0666);
    if (file->fd < 0 && errno == EMFILE) {
        output_routing_close(routing);
        file->fd = open(file->path, flags, 0666);
    }
    if (file->fd < 0 && errno == ENOENT) {
        make_parents(file->path);
        file->fd = open(file->path, flags, 0666);
    }
    if (file->fd < 0)
        return -1;
    routing->open[routing->open_count++] = file;
    return 0;
}

/* Opening /dev/stdout anew would empty the log that it leads to. */
static enum stdio_stream console_stream_at(const char *path)
{
    if (descriptors_is_open_as(path, STDOUT_FILENO))
        return STREAM_STDOUT;
    return descriptors_is_open_as(path, STDERR_FILENO) ? STREAM_STDERR : STREAM_COUNT;
}

/* What an earlier run has left must not pass for this run's. */
static void take_over(const struct output_routing *routing, struct output_file *file)
{
    struct stat info;
    if (stat(file->path, &info) < 0)
        return;
    file->ours = console_stream_at(file->path);
    file->is_pipe = S_ISFIFO(info.st_mode);
    bool is_stale = file->ours == STREAM_COUNT && S_ISREG(info.st_mode) && info.st_size > 0;
    if (is_stale && truncate(file->path, 0) < 0)
        complain(routing, file);
}

/* The file that routing->path names. It is emptied when the run first names it. */
static struct output_file *named_file(struct output_routing *routing)
{
    struct bytes path = buffer_bytes(&routing->path);
    struct output_file *file = table_get(&routing->files, path);
    if (!file) {
        file = memory_zeroed(1, sizeof *file);
        *file = (struct output_file){.path = text_from_bytes(path), .fd = -1, .ours = STREAM_COUNT};
        table_put(&routing->files, path, file);
        take_over(routing, file);
    }
    return file;
}

/* The file that takes the place of the console, or NULL. */
static struct output_file *redirection_of(struct output_routing *routing,
                                          const struct origin *origin)
{
    const char *pattern = routing->style->files[origin->stream];
    if (!pattern)
        return NULL;
    buffer_resize(&routing->path, 0);
    pattern_expand(pattern, origin, (struct moment){0, routing->start_date}, &routing->path);
    return named_file(routing);
}

/* The file that gets a copy, or NULL. */
static struct output_file *copy_of(struct output_routing *routing, const struct origin *origin)
{
    const struct output_style *style = routing->style;
    if (!style->copy_name)
        return NULL;
    struct buffer *path = &routing->path;
    struct proc proc = origin->proc;
    int digits = routing->rank_digits[proc.job];
    const char *stream = origin->stream == STREAM_STDOUT ? "out" : "err";
    buffer_resize(path, 0);
    buffer_append(path, bytes_of(style->copy_name));
    if (style->copy_layout == COPY_IN_DIRECTORY)
        buffer_printf(path, "/%u", proc.job + 1);
    if (style->copy_layout == COPY_IN_FILES)
        buffer_printf(path, ".%u.%0*u.%s", proc.job + 1, digits, proc.rank, stream);
    else
        buffer_printf(path, "/rank.%0*u/std%s", digits, proc.rank, stream);
    return named_file(routing);
}

static bool is_wanted(const struct output_routing *routing, struct proc proc)
{
    return !routing->style->ranks || (proc.job == 0 && idset_has(&routing->wanted, proc.rank));
}

/* As under Open MPI, a copy exists even if its rank stays silent. */
static void prepare_files(struct output_routing *routing, const struct origin *origin)
{
    redirection_of(routing, origin);
    struct output_file *copy = copy_of(routing, origin);
    bool is_merged = origin->stream == STREAM_STDERR && routing->style->merge_stderr;
    if (!copy || is_merged || !is_wanted(routing, origin->proc))
        return;
    if (copy->fd < 0 && copy->ours == STREAM_COUNT && open_file(routing, copy) < 0)
        complain(routing, copy);
}

void output_routing_add_job(struct output_routing *routing, const struct job_spec *spec,
                            const struct nodes *nodes)
{
    const struct output_style *style = routing->style;
    if (spec->dry_run ||
        (!style->copy_name && !style->files[STREAM_STDOUT] && !style->files[STREAM_STDERR]))
        return;
    routing->rank_digits = memory_grow(routing->rank_digits, spec->id, sizeof(int));
    routing->rank_digits[spec->id] = snprintf(NULL, 0, "%u", spec->map.size);
    for (uint32_t rank = 0; rank < spec->map.size; rank++) {
        uint32_t node = rankmap_node_of(&spec->map, rank);
        struct origin origin = {{spec->id, rank}, 0, node, nodes_name(nodes, node)};
        for (; origin.stream < STREAM_COUNT; origin.stream++)
            prepare_files(routing, &origin);
    }
    output_routing_close(routing);
}

static void write_to_file(struct output_routing *routing, struct output_file *file,
                          const struct origin *origin, struct bytes data)
{
    struct bytes label = buffer_bytes(&routing->label);
    if (file->ours != STREAM_COUNT) {
        routing->crossed |= file->ours != origin->stream;
        console_write(routing->console, origin->proc, file->ours, label, data);
        return;
    }
    if (label.len > 0) {
        buffer_resize(&routing->labelled, 0);
        labels_add(&file->line, origin->proc, origin->stream, label, data, &routing->labelled);
        data = buffer_bytes(&routing->labelled);
    }
    ssize_t written = file->fd < 0 ? open_file(routing, file) : 0;
    while (written >= 0 && data.len > 0) {
        written = write(file->fd, data.data, data.len);
        data = bytes_after(data, written < 0 ? 0 : (size_t)written);
    }
    if (written < 0)
        complain(routing, file);
}

static void make_label(struct output_routing *routing, const struct origin *origin)
{
    const struct output_style *style = routing->style;
    struct moment now = {loop_now() - routing->started, time(NULL)};
    buffer_resize(&routing->label, 0);
    if (style->timestamp)
        pattern_expand("[%T] ", origin, now, &routing->label);
    pattern_expand(routing->labels[origin->stream], origin, now, &routing->label);
}

void output_routing_write(struct output_routing *routing, const struct origin *origin,
                          struct bytes data)
{
    if (!is_wanted(routing, origin->proc))
        return;
    make_label(routing, origin);
    struct output_file *copy = copy_of(routing, origin);
    if (copy)
        write_to_file(routing, copy, origin, data);
    struct output_file *redirection = redirection_of(routing, origin);
    if (redirection)
        write_to_file(routing, redirection, origin, data);
    else if (!copy || !routing->style->copy_only)
        console_write(routing->console, origin->proc, origin->stream, buffer_bytes(&routing->label),
                      data);
}

bool output_routing_has_room(const struct output_routing *routing, enum stdio_stream stream)
{
    const struct console *console = routing->console;
    if (!routing->crossed)
        return console_has_room(console, stream);
    return console_has_room(console, STREAM_STDOUT) && console_has_room(console, STREAM_STDERR);
}
