#include "mpiexec/lease/pool_link.h"

#include "base/text.h"
#include "base/user_socket.h"
#include "process/descendants.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define HAS_ENDED "the pool has ended"

enum {
    READ_SIZE = 16 << 10
};

const char *pool_link_find(void)
{
    const char *name = getenv(POOL_VARIABLE);
    return name && *name ? name : NULL;
}

static bool is_of_our_version(const char *name)
{
    char *suffix = text_format(POOL_SOCKET_SUFFIX, PROTOCOL_VERSION);
    const char *last_part = strrchr(name, '-');
    bool is_ours = last_part && text_equal(last_part, suffix);
    free(suffix);
    return is_ours;
}

int pool_link_open(struct pool_link *link, const char *name, const struct message *first,
                   struct error *err)
{
    int fd = user_socket_connect(name, true, &link->pool);
    if (fd < 0) {
        if (errno == EACCES)
            error_set(err, "the pool in " POOL_VARIABLE " is another user's");
        else if (errno == ECONNREFUSED)
            error_set(err, "the pool in " POOL_VARIABLE " has ended, or is on another machine");
        else
            error_from_errno(err, "cannot reach the pool in " POOL_VARIABLE);
        return error_advise(err, "to run without it, unset that variable");
    }
    link->fd = fd;
    if (!is_of_our_version(name))
        return error_set(err, "the pool was started by another version of Volley");
    pool_link_send(link, first);
    return 0;
}

void pool_link_close(struct pool_link *link)
{
    if (link->fd)
        close(link->fd);
    buffer_free(&link->input);
    frame_decoder_free(&link->decoder);
    *link = (struct pool_link){0};
}

bool pool_link_is_ending(const struct pool_link *link, struct error *err)
{
    if (!link->pool || descendants_dying_status(link->pool) == DESCENDANTS_NOT_DYING)
        return false;
    error_set(err, HAS_ENDED);
    return true;
}

static void append_frame(void *out, struct bytes head, struct bytes tail)
{
    buffer_append(out, head);
    buffer_append(out, tail);
}

void pool_link_send(struct pool_link *link, const struct message *message)
{
    struct buffer frames = {0};
    frames_encode(message, append_frame, &frames);
    for (struct bytes rest = buffer_bytes(&frames); rest.len > 0;) {
        ssize_t sent = send(link->fd, rest.data, rest.len, MSG_NOSIGNAL);
        if (sent < 0)
            break;
        rest = bytes_after(rest, (size_t)sent);
    }
    buffer_free(&frames);
}

enum decode pool_link_receive(struct pool_link *link, bool waits, struct message *message,
                              struct error *err)
{
    struct buffer *input = &link->input;
    for (;;) {
        size_t used;
        struct bytes in = bytes_after(buffer_bytes(input), link->decoded);
        enum decode result = frames_decode(&link->decoder, in, &used, message, err);
        link->decoded += used;
        if (result != DECODE_NEED_MORE)
            return result;
        buffer_drop_front(input, link->decoded);
        link->decoded = 0;
        char *room = buffer_reserve(input, READ_SIZE);
        ssize_t got = recv(link->fd, room, READ_SIZE, waits ? 0 : MSG_DONTWAIT);
        if (got < 0 && errno == EAGAIN)
            return DECODE_NEED_MORE;
        if (got <= 0) {
            error_set(err, HAS_ENDED);
            return DECODE_MALFORMED;
        }
        buffer_resize(input, input->len + (size_t)got);
    }
}
