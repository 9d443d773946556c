#include "control/channel.h"

#include "base/memory.h"
#include "control/frame.h"

#include <stdlib.h>

static void open_on(struct channel *channel, struct connection *connection)
{
    *channel = (struct channel){.connection = connection};
    channel->decoder = memory_zeroed(1, sizeof *channel->decoder);
}

void channel_open(struct channel *channel, struct event_base *loop, int read_fd, int write_fd,
                  connection_callback *callback, void *arg)
{
    open_on(channel, connection_create(loop, read_fd, write_fd, callback, arg));
}

void channel_adopt(struct channel *channel, struct connection *connection,
                   connection_callback *callback, void *arg)
{
    connection_adopt(connection, callback, arg);
    open_on(channel, connection);
}

void channel_close(struct channel *channel)
{
    if (!channel->connection)
        return;
    connection_destroy(channel->connection);
    frame_decoder_free(channel->decoder);
    free(channel->decoder);
    *channel = (struct channel){0};
}

void channel_greet(struct connection *connection)
{
    struct buffer greeting = {0};
    greeting_encode(&greeting);
    connection_write(connection, buffer_bytes(&greeting), bytes_of(""));
    buffer_free(&greeting);
}

static void write_frame(void *connection, struct bytes head, struct bytes tail)
{
    connection_write(connection, head, tail);
}

void channel_write(struct connection *connection, const struct message *message)
{
    frames_encode(message, write_frame, connection);
}

void channel_send(struct channel *channel, const struct message *message)
{
    if (channel->filter)
        channel->filter(channel->filter_arg, message);
    else
        channel_send_unfiltered(channel, message);
}

void channel_set_filter(struct channel *channel, channel_filter *filter, void *arg)
{
    channel->filter = filter;
    channel->filter_arg = arg;
}

void channel_send_unfiltered(struct channel *channel, const struct message *message)
{
    if (channel->connection)
        channel_write(channel->connection, message);
}

void channel_splice(struct channel *channel, const struct message *message, int pipe, size_t count)
{
    struct buffer start = {0};
    frame_encode_start(message, count, &start);
    connection_splice(channel->connection, buffer_bytes(&start), pipe, count);
    buffer_free(&start);
}

enum decode channel_receive(struct channel *channel, struct message *message, struct error *err)
{
    struct bytes in = bytes_after(connection_input(channel->connection), channel->decoded);
    size_t used;
    enum decode result = frames_decode(channel->decoder, in, &used, message, err);
    channel->decoded += used;
    if (result != DECODE_OK) {
        connection_consume(channel->connection, channel->decoded);
        channel->decoded = 0;
    }
    return result;
}
