#include "base/connection.h"

#include "base/memory.h"

#include <errno.h>
#include <event2/buffer.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    READ_SIZE_MIN = 1 << 10,
    READ_SIZE_MAX = 256 << 10,
    WORTH_A_CALL = 16 << 10, /* copying more than this costs more than a write of its own */
};

struct connection {
    int read_fd;
    int write_fd;
    connection_callback *callback;
    void *arg;

    struct event *readable;
    struct buffer input;
    size_t read_size;
    uint64_t received;
    bool paused;
    bool ended;

    struct event *writable;
    struct evbuffer *output;
    bool broken;

    const struct connection_filter *filter;
    void *filter_state;
    struct buffer sealed_input;
};

static void end_input(struct connection *connection)
{
    connection->ended = true;
    event_del(connection->readable);
}

static void unseal_input(struct connection *connection)
{
    struct bytes in = buffer_bytes(&connection->sealed_input);
    size_t done = 0;
    enum decode result = DECODE_OK;
    while (result == DECODE_OK) {
        size_t used = 0;
        result = connection->filter->unseal(connection->filter_state, bytes_after(in, done), &used,
                                            &connection->input);
        done += used;
    }
    buffer_drop_front(&connection->sealed_input, done);
    if (result == DECODE_MALFORMED)
        end_input(connection);
}

bool connection_read_now(struct connection *connection)
{
    if (connection->ended)
        return false;
    struct buffer *input = connection->filter ? &connection->sealed_input : &connection->input;
    size_t size = connection->read_size;
    ssize_t got = read(connection->read_fd, buffer_reserve(input, size), size);
    if (got <= 0) {
        if (got == 0 || errno != EAGAIN)
            end_input(connection);
        return false;
    }
    buffer_resize(input, input->len + (size_t)got);
    connection->received += (size_t)got;
    if ((size_t)got == size && size < READ_SIZE_MAX)
        connection->read_size *= 4;
    if (connection->filter)
        unseal_input(connection);
    return true;
}

static void on_readable(void *arg)
{
    struct connection *connection = arg;
    connection_read_now(connection);
    connection->callback(connection->arg);
}

void connection_write_now(struct connection *connection)
{
    size_t backlog = connection_backlog(connection);
    if (backlog == 0)
        return;
    if (evbuffer_write(connection->output, connection->write_fd) < 0 && errno != EAGAIN) {
        connection->broken = true;
        evbuffer_drain(connection->output, backlog);
    }
}

static void on_writable(void *arg)
{
    struct connection *connection = arg;
    connection_write_now(connection);
    if (connection_backlog(connection) > 0)
        event_add(connection->writable, NULL);
    else
        connection->callback(connection->arg);
}

struct connection *connection_create(struct event_base *loop, int read_fd, int write_fd,
                                     connection_callback *callback, void *arg)
{
    struct connection *connection = memory_zeroed(1, sizeof *connection);
    connection->read_fd = read_fd;
    connection->write_fd = write_fd;
    connection->callback = callback;
    connection->arg = arg;
    connection->read_size = READ_SIZE_MIN;
    if (read_fd >= 0)
        connection->readable = loop_watch(loop, read_fd, on_readable, connection);
    connection->writable = loop_writable(loop, write_fd, on_writable, connection);
    connection->output = memory_check(evbuffer_new());
    return connection;
}

void connection_destroy(struct connection *connection)
{
    if (!connection)
        return;
    loop_forget(&connection->readable);
    loop_forget(&connection->writable);
    if (connection->read_fd >= 0)
        close(connection->read_fd);
    if (connection->write_fd >= 0 && connection->write_fd != connection->read_fd)
        close(connection->write_fd);
    if (connection->filter)
        connection->filter->destroy(connection->filter_state);
    buffer_free(&connection->sealed_input);
    buffer_free(&connection->input);
    evbuffer_free(connection->output);
    free(connection);
}

void connection_adopt(struct connection *connection, connection_callback *callback, void *arg)
{
    connection->callback = callback;
    connection->arg = arg;
    connection_call_back_soon(connection);
}

void connection_set_filter(struct connection *connection, const struct connection_filter *filter,
                           void *state)
{
    connection->filter = filter;
    connection->filter_state = state;
    connection->sealed_input = connection->input;
    connection->input = (struct buffer){0};
    unseal_input(connection);
}

int connection_descriptor(const struct connection *connection)
{
    return connection->write_fd;
}

uint64_t connection_received(const struct connection *connection)
{
    return connection->received;
}

void connection_keep_alive(struct connection *connection)
{
    const int idle_seconds = 6; /* and as long between each of the default nine probes */
    setsockopt(connection->write_fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(connection->write_fd, IPPROTO_TCP, TCP_KEEPIDLE, &idle_seconds, sizeof(int));
    setsockopt(connection->write_fd, IPPROTO_TCP, TCP_KEEPINTVL, &idle_seconds, sizeof(int));
}

struct bytes connection_input(const struct connection *connection)
{
    return buffer_bytes(&connection->input);
}

void connection_consume(struct connection *connection, size_t count)
{
    buffer_drop_front(&connection->input, count);
}

bool connection_ended(const struct connection *connection)
{
    return connection->ended;
}

void connection_pause(struct connection *connection, bool paused)
{
    if (paused == connection->paused || connection->ended)
        return;
    connection->paused = paused;
    if (paused)
        event_del(connection->readable);
    else
        event_add(connection->readable, NULL);
}

/* Returns how many bytes the kernel took. Errors show again when the rest is written. */
static size_t write_directly(int fd, const struct bytes parts[2])
{
    struct iovec vector[] = {{(void *)parts[0].data, parts[0].len},
                             {(void *)parts[1].data, parts[1].len}};
    ssize_t written = writev(fd, vector, 2);
    return written < 0 ? 0 : (size_t)written;
}

static void write_as_is(struct connection *connection, struct bytes head, struct bytes tail)
{
    struct bytes parts[] = {head, tail};
    size_t written = 0;
    if (head.len + tail.len >= WORTH_A_CALL) {
        connection_write_now(connection);
        if (connection_backlog(connection) == 0)
            written = write_directly(connection->write_fd, parts);
    }
    for (size_t i = 0; i < COUNT_OF(parts) && !connection->broken; i++) {
        size_t skipped = written < parts[i].len ? written : parts[i].len;
        struct bytes rest = bytes_after(parts[i], skipped);
        written -= skipped;
        if (rest.len > 0 && evbuffer_add(connection->output, rest.data, rest.len) < 0)
            memory_check(NULL);
    }
    loop_soon(connection->writable);
}

void connection_write(struct connection *connection, struct bytes head, struct bytes tail)
{
    if (!connection->filter) {
        write_as_is(connection, head, tail);
        return;
    }
    struct buffer sealed = {0};
    connection->filter->seal(connection->filter_state, head, &sealed);
    connection->filter->seal(connection->filter_state, tail, &sealed);
    write_as_is(connection, buffer_bytes(&sealed), bytes_of(""));
    buffer_free(&sealed);
}

static bool can_bypass_queue(const struct connection *connection)
{
    return !connection->filter && connection_backlog(connection) == 0;
}

void connection_write_promptly(struct connection *connection, struct bytes bytes)
{
    ssize_t written = 0;
    if (can_bypass_queue(connection))
        written = write(connection->write_fd, bytes.data, bytes.len);
    if (written != (ssize_t)bytes.len)
        connection_write(connection, bytes_after(bytes, written < 0 ? 0 : (size_t)written),
                         bytes_of(""));
}

void connection_splice(struct connection *connection, struct bytes head, int pipe, size_t count)
{
    connection_write_now(connection);
    connection_write_promptly(connection, head);
    while (count > 0 && can_bypass_queue(connection)) {
        ssize_t moved = splice(pipe, NULL, connection->write_fd, NULL, count, SPLICE_F_NONBLOCK);
        if (moved <= 0)
            break;
        count -= (size_t)moved;
    }
    if (count == 0)
        return;
    struct buffer rest = {0};
    ssize_t got = read(pipe, buffer_reserve(&rest, count), count);
    connection_write(connection, (struct bytes){rest.data, got < 0 ? 0 : (size_t)got},
                     bytes_of(""));
    buffer_free(&rest);
}

void connection_call_back_soon(struct connection *connection)
{
    loop_soon(connection->writable);
}

size_t connection_backlog(const struct connection *connection)
{
    return evbuffer_get_length(connection->output);
}

bool connection_broken(const struct connection *connection)
{
    return connection->broken;
}
