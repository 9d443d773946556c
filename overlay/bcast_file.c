#include "overlay/bcast_file.h"

#include "base/memory.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

/* Pieces on their way. Many children get fewer each, so that our memory stays bounded. */
enum {
    WINDOW_MAX = 16,
    WINDOWS_TOTAL = 128,
};

struct bcast_receiver {
    uint32_t child;
    uint32_t received;
    uint32_t sent;
};

int bcast_file_open(struct bcast_file *file, const char *path, uint64_t *size, struct error *err)
{
    /* Even opening a pipe or a device may have effects. */
    struct stat info;
    if (stat(path, &info) == 0 && !S_ISREG(info.st_mode))
        return error_set(err, "%s is not a regular file", path);
    file->fd = open(path, O_RDONLY | O_CLOEXEC);
    if (file->fd < 0 || fstat(file->fd, &info) < 0)
        return error_from_errno(err, "cannot read %s", path);
    *size = (uint64_t)info.st_size;
    return 0;
}

static int read_piece(const struct bcast_file *file, uint32_t piece, char space[BCAST_PIECE_SIZE],
                      struct bytes *data, struct error *err)
{
    *data = (struct bytes){space, bcast_piece_size(file->program, piece)};
    ssize_t got = pread(file->fd, space, data->len, (off_t)piece * BCAST_PIECE_SIZE);
    if (got < 0)
        return error_from_errno(err, "cannot read %s", file->program->path);
    if ((size_t)got < data->len)
        return error_set(err, "%s has changed since the job began", file->program->path);
    return 0;
}

int bcast_file_digest(const struct bcast_file *file, uint32_t first, uint32_t count,
                      uint64_t *digest, struct error *err)
{
    char space[BCAST_PIECE_SIZE];
    for (uint32_t piece = first; piece < first + count; piece++) {
        struct bytes data;
        if (read_piece(file, piece, space, &data, err) < 0)
            return -1;
        *digest = bcast_digest_add(*digest, data);
    }
    return 0;
}

static int send_more(const struct bcast_file *file, struct children *children,
                     struct bcast_receiver *receiver, struct error *err)
{
    size_t window = MAX(1, MIN(WINDOW_MAX, WINDOWS_TOTAL / file->receiver_count));
    size_t end = MIN(file->available, receiver->received + window);
    char space[BCAST_PIECE_SIZE];
    for (; receiver->sent < end; receiver->sent++) {
        struct message message = {.type = MESSAGE_BCAST_PIECE, .bcast.program = file->index};
        if (read_piece(file, receiver->sent, space, &message.bcast.data, err) < 0)
            return -1;
        children_send(children, receiver->child, &message);
    }
    return 0;
}

static struct bcast_receiver *receiver_for(struct bcast_file *file, uint32_t child)
{
    size_t *position = table_get(&file->positions, KEY_OF(child));
    if (position)
        return &file->receivers[*position];
    position = memory_zeroed(1, sizeof *position);
    *position = file->receiver_count;
    table_put(&file->positions, KEY_OF(child), position);
    file->receivers = memory_grow(file->receivers, file->receiver_count++, sizeof *file->receivers);
    file->receivers[*position] = (struct bcast_receiver){.child = child};
    return &file->receivers[*position];
}

int bcast_file_serve(struct bcast_file *file, struct children *children, uint32_t child,
                     uint32_t received, struct error *err)
{
    struct bcast_receiver *receiver = receiver_for(file, child);
    receiver->received = MIN(received, receiver->sent);
    return send_more(file, children, receiver, err);
}

int bcast_file_offer(struct bcast_file *file, struct children *children, uint32_t available,
                     struct error *err)
{
    file->available = available;
    for (size_t i = 0; i < file->receiver_count; i++) {
        if (send_more(file, children, &file->receivers[i], err) < 0)
            return -1;
    }
    return 0;
}

void bcast_file_close(struct bcast_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    file->fd = -1;
}

void bcast_file_free(struct bcast_file *file)
{
    bcast_file_close(file);
    free(file->receivers);
    table_free(&file->positions, free);
}
