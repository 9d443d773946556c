#include "hydra_proxy/ranks/bcast_copies.h"

#include "base/memory.h"
#include "base/text.h"
#include "overlay/bcast_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PIECES_PER_TURN = 16
};

enum copy_state {
    COPY_UNWANTED,
    COPY_COMPARING, /* the node's own file */
    COPY_RECEIVING,
    COPY_READY,
};

struct copy {
    struct bcast_copies *copies;
    enum copy_state state;
    struct bcast_file file;
    char *path;      /* NULL while the node's own file will do */
    uint32_t pieces; /* that have been compared, or received */
    uint64_t digest; /* of those */
    struct event *compare_more;
};

struct bcast_copies {
    struct node *node;
    struct children *children;
    loop_callback *on_ready;
    void *arg;
    struct copy *items; /* one for each program, once any is wanted */
    uint32_t count;
    bool stopped;
};

struct bcast_copies *bcast_copies_create(struct node *node, struct children *children,
                                         loop_callback *on_ready, void *arg)
{
    struct bcast_copies *copies = memory_zeroed(1, sizeof *copies);
    *copies = (struct bcast_copies){node, children, on_ready, .arg = arg};
    return copies;
}

void bcast_copies_destroy(struct bcast_copies *copies)
{
    if (!copies)
        return;
    for (uint32_t i = 0; i < copies->count; i++) {
        bcast_file_free(&copies->items[i].file);
        loop_forget(&copies->items[i].compare_more);
        free(copies->items[i].path);
    }
    free(copies->items);
    free(copies);
}

void bcast_copies_stop(struct bcast_copies *copies)
{
    copies->stopped = true;
}

static void fail(struct bcast_copies *copies, const struct error *err)
{
    node_send_text(copies->node, MESSAGE_BCAST_FAILED, copies->node->id, err->text);
    bcast_copies_stop(copies);
}

static int cannot_store(const struct copy *copy, struct error *err)
{
    const struct bcast_program *program = copy->file.program;
    return error_from_errno(err, "cannot store the %u bytes of %s in %s", program->size,
                            program->path, copy->copies->node->scratch.path);
}

/* Takes all the room at once, so that a program that cannot fit is not sent. */
static int create_file(struct copy *copy, struct error *err)
{
    struct scratch *scratch = &copy->copies->node->scratch;
    if (scratch_make(scratch, err) < 0)
        return -1;
    char *name = bcast_copy_name(copy->file.program, copy->file.index);
    copy->path = text_format("%s%s", scratch->path, name);
    free(name);

    /* Both modes are set anew, since the job's umask may have taken from them. */
    char *directory = text_copy(copy->path);
    *strrchr(directory, '/') = '\0';
    bool has_directory = mkdir(directory, S_IRWXU) == 0 && chmod(directory, S_IRWXU) == 0;
    free(directory);
    int fd = has_directory ? open(copy->path, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRWXU) : -1;
    if (fd < 0)
        return cannot_store(copy, err);
    uint32_t size = copy->file.program->size;
    int cause = fchmod(fd, S_IRWXU) < 0 ? errno : 0;
    if (cause == 0 && size > 0)
        cause = posix_fallocate(fd, 0, size);
    close(fd);
    errno = cause;
    return cause ? cannot_store(copy, err) : 0;
}

/* The file is open for writing only in here. A process that we start meanwhile would otherwise hold
 * it so for a moment, and the kernel refuses to run such a file. */
static int store(const struct copy *copy, struct bytes data, struct error *err)
{
    int fd = open(copy->path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return cannot_store(copy, err);
    errno = ENOSPC; /* for a short write */
    ssize_t written = pwrite(fd, data.data, data.len, (off_t)copy->pieces * BCAST_PIECE_SIZE);
    int result = written == (ssize_t)data.len ? 0 : cannot_store(copy, err);
    close(fd);
    return result;
}

static int become_ready(struct copy *copy, struct error *err)
{
    const struct bcast_copies *copies = copy->copies;
    copy->state = COPY_READY;
    copies->on_ready(copies->arg);
    return bcast_file_offer(&copy->file, copies->children, copy->pieces, err);
}

/* Asks for more, or finishes. Children get each piece as soon as we have it. */
static int go_on_receiving(struct copy *copy, struct error *err)
{
    const struct bcast_program *program = copy->file.program;
    if (copy->pieces < bcast_piece_count(program)) {
        struct message wanted = {.type = MESSAGE_BCAST_WANTED};
        wanted.bcast.program = copy->file.index;
        wanted.bcast.received = copy->pieces;
        channel_send(&copy->copies->node->parent, &wanted);
        return bcast_file_offer(&copy->file, copy->copies->children, copy->pieces, err);
    }
    if (copy->digest != program->digest)
        return error_set(err, "%s has changed since the job began", program->path);
    return become_ready(copy, err);
}

static int begin_receiving(struct copy *copy, struct error *err)
{
    bcast_file_close(&copy->file);
    copy->state = COPY_RECEIVING;
    copy->pieces = 0;
    copy->digest = 0;
    uint64_t size;
    if (create_file(copy, err) < 0 || bcast_file_open(&copy->file, copy->path, &size, err) < 0)
        return -1;
    return go_on_receiving(copy, err);
}

/* A file that cannot be read counts as a different one. */
static int compare_pieces(struct copy *copy, struct error *err)
{
    const struct bcast_program *program = copy->file.program;
    uint32_t count = MIN(PIECES_PER_TURN, bcast_piece_count(program) - copy->pieces);
    if (bcast_file_digest(&copy->file, copy->pieces, count, &copy->digest, err) < 0)
        return begin_receiving(copy, err);
    copy->pieces += count;
    if (copy->pieces < bcast_piece_count(program)) {
        loop_after(copy->compare_more, 0);
        return 0;
    }
    return copy->digest == program->digest ? become_ready(copy, err) : begin_receiving(copy, err);
}

static void compare_more(void *arg)
{
    struct copy *copy = arg;
    struct error err;
    if (!copy->copies->stopped && compare_pieces(copy, &err) < 0)
        fail(copy->copies, &err);
}

static void begin(struct copy *copy)
{
    const struct bcast_program *program = copy->file.program;
    struct error err;
    uint64_t size;
    if (access(program->path, X_OK) == 0 &&
        bcast_file_open(&copy->file, program->path, &size, &err) == 0 && size == program->size) {
        copy->state = COPY_COMPARING;
        copy->compare_more = loop_timer(copy->copies->node->loop, compare_more, copy);
        loop_soon(copy->compare_more);
    } else if (begin_receiving(copy, &err) < 0) {
        fail(copy->copies, &err);
    }
}

static void list_programs(struct bcast_copies *copies)
{
    const struct job_spec *first_job = job_table_job(&copies->node->job_table, 0);
    copies->count = first_job->bcast_count;
    copies->items = memory_zeroed(copies->count, sizeof *copies->items);
    for (uint32_t i = 0; i < copies->count; i++)
        copies->items[i] = (struct copy){copies, .file = {&first_job->bcast[i], i, .fd = -1}};
}

static struct copy *want(struct bcast_copies *copies, uint32_t index)
{
    if (!copies->items)
        list_programs(copies);
    struct copy *copy = &copies->items[index];
    if (copy->state == COPY_UNWANTED && !copies->stopped)
        begin(copy);
    return copy;
}

bool bcast_copies_obtain(struct bcast_copies *copies, const struct app *app)
{
    return !app->bcast || want(copies, app->bcast - 1)->state == COPY_READY;
}

const char *bcast_copies_path(const struct bcast_copies *copies, const struct app *app)
{
    if (!app->bcast)
        return NULL;
    const struct copy *copy = &copies->items[app->bcast - 1];
    return copy->path ? copy->path : copy->file.program->path;
}

void bcast_copies_serve(struct bcast_copies *copies, uint32_t child, const struct message *wanted)
{
    struct copy *copy = want(copies, wanted->bcast.program);
    struct error err;
    if (!copies->stopped &&
        bcast_file_serve(&copy->file, copies->children, child, wanted->bcast.received, &err) < 0)
        fail(copies, &err);
}

static int add_piece(struct copy *copy, struct bytes data, struct error *err)
{
    if (store(copy, data, err) < 0)
        return -1;
    copy->digest = bcast_digest_add(copy->digest, data);
    copy->pieces++;
    return go_on_receiving(copy, err);
}

int bcast_copies_receive(struct bcast_copies *copies, const struct message *piece,
                         struct error *err)
{
    if (copies->stopped)
        return 0;
    struct copy *copy = copies->items ? &copies->items[piece->bcast.program] : NULL;
    if (!copy || copy->state != COPY_RECEIVING ||
        piece->bcast.data.len != bcast_piece_size(copy->file.program, copy->pieces))
        return error_set(err, "a piece of a program that we did not ask for");
    if (add_piece(copy, piece->bcast.data, err) < 0)
        fail(copies, err);
    return 0;
}
