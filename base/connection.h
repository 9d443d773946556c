/* connection: a two-way byte stream on the loop that never blocks. Input stays in one piece for
 * decoders, and writes made in one turn of the loop leave in one system call.
 *
 * libevent's bufferevent reads 4 KiB at a time, which is too slow for a job's output. */
#pragma once

#include "base/buffer.h"
#include "base/loop.h"

#include <stdint.h>

struct connection;

/* Called when input has arrived or ended, and when a backlog has been written.
 * It may destroy the connection. */
typedef void connection_callback(void *arg);

/* Takes over the descriptors, which must be non-blocking. They may be the same one, and either
 * may be -1. The process must have SIGPIPE blocked. */
struct connection *connection_create(struct event_base *loop, int read_fd, int write_fd,
                                     connection_callback *callback, void *arg);
void connection_destroy(struct connection *connection);

/* Gives the connection a new owner, who is called back soon. */
void connection_adopt(struct connection *connection, connection_callback *callback, void *arg);

/* Something that bytes pass through, such as a cipher. Input that it refuses ends the connection.
 */
struct connection_filter {
    void (*seal)(void *state, struct bytes plain, struct buffer *out);
    enum decode (*unseal)(void *state, struct bytes in, size_t *used, struct buffer *out);
    void (*destroy)(void *state);
};

/* Takes over STATE. It applies to later writes, and to all input that is not yet consumed. */
void connection_set_filter(struct connection *connection, const struct connection_filter *filter,
                           void *state);

int connection_descriptor(const struct connection *connection);
uint64_t connection_received(const struct connection *connection); /* bytes, in all */

/* Has the kernel end an idle TCP connection whose peer has been unreachable for a minute. */
void connection_keep_alive(struct connection *connection);

/* What has arrived and is not yet consumed. Valid until the next call that reads or consumes. */
struct bytes connection_input(const struct connection *connection);
void connection_consume(struct connection *connection, size_t count);
bool connection_ended(const struct connection *connection);
void connection_pause(struct connection *connection, bool paused);

/* For input that had to wait and can now be used. A backlog is written first. */
void connection_call_back_soon(struct connection *connection);

/* Reads once without waiting for the loop, and without the callback. False if nothing came. */
bool connection_read_now(struct connection *connection);

/* Sends HEAD, then TAIL. Once the other side has gone, output is dropped. */
void connection_write(struct connection *connection, struct bytes head, struct bytes tail);
void connection_write_now(struct connection *connection);

/* Sends BYTES without waiting for the turn to end. The callback follows only if some must wait. */
void connection_write_promptly(struct connection *connection, struct bytes bytes);

/* Sends HEAD, then COUNT bytes that are in PIPE, without copying them if the kernel has room. */
void connection_splice(struct connection *connection, struct bytes head, int pipe, size_t count);

size_t connection_backlog(const struct connection *connection);
bool connection_broken(const struct connection *connection);
