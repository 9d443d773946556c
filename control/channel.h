/* channel: messages over a connection, between a proxy and its parent. */
#pragma once

#include "base/connection.h"
#include "control/message.h"

typedef void channel_filter(void *arg, const struct message *message);

struct channel {
    struct connection *connection;
    struct frame_decoder *decoder;
    size_t decoded; /* input that messages still point into */
    channel_filter *filter;
    void *filter_arg;
};

/* Takes over the descriptors. CALLBACK is the connection's. */
void channel_open(struct channel *channel, struct event_base *loop, int read_fd, int write_fd,
                  connection_callback *callback, void *arg);
void channel_adopt(struct channel *channel, struct connection *connection,
                   connection_callback *callback, void *arg);
void channel_close(struct channel *channel);

/* Sends the line with the protocol's version, which a parent waits for before it speaks. */
void channel_greet(struct connection *connection);

/* Sends MESSAGE on a CONNECTION that no channel owns. */
void channel_write(struct connection *connection, const struct message *message);

/* Does nothing once the channel is closed. */
void channel_send(struct channel *channel, const struct message *message);

/* channel_send then gives each message to FILTER, which sends what it likes, and when. */
void channel_set_filter(struct channel *channel, channel_filter *filter, void *arg);
void channel_send_unfiltered(struct channel *channel, const struct message *message);

/* Sends MESSAGE with COUNT bytes that are in PIPE added to its payload. All of it must fit in one
 * frame, and the channel must be open. */
void channel_splice(struct channel *channel, const struct message *message, int pipe, size_t count);

/* Call this until it no longer gives DECODE_OK. MESSAGE is valid until the next call. */
enum decode channel_receive(struct channel *channel, struct message *message, struct error *err);
