#include "bench/scale/wire.h"

#include "base/memory.h"
#include "control/frame.h"

#include <stdlib.h>

/* One message on its way, and its receiver's end of the channel. */
struct transfer {
    struct wire *wire;
    struct port *from;
    struct port *to;
    struct buffer input;
    struct frame_decoder decoder;
};

struct letter {
    SLIST_ENTRY(letter) next;
    struct transfer transfer;
    struct buffer frames;
};

void wire_fail(struct wire *wire, const char *why)
{
    if (!wire->failed)
        error_set(&wire->why, "%s", why);
    wire->failed = true;
}

static void add_length(void *total, struct bytes head, struct bytes tail)
{
    *(int64_t *)total += (int64_t)(head.len + tail.len);
}

static int64_t count_sent(struct port *from, const struct message *message)
{
    int64_t length = 0;
    frames_encode(message, add_length, &length);
    from->meter.usage.messages++;
    from->meter.usage.sent += length;
    return length;
}

void wire_greet(struct port *child, struct port *parent)
{
    struct buffer greeting = {0};
    greeting_encode(&greeting);
    child->meter.usage.messages++;
    child->meter.usage.sent += (int64_t)greeting.len;
    parent->meter.usage.messages++;
    parent->meter.usage.received += (int64_t)greeting.len;
    buffer_free(&greeting);
}

static void hand_over(const struct transfer *transfer, const struct message *message)
{
    struct port *to = transfer->to;
    struct error err;
    to->meter.usage.messages++;
    if (to->receive(to, transfer->from, message, &err) < 0)
        wire_fail(transfer->wire, err.text);
}

static void decode(struct transfer *transfer, struct bytes frames, size_t *used)
{
    struct message message;
    struct error err;
    enum decode result = frames_decode(&transfer->decoder, frames, used, &message, &err);
    transfer->to->meter.usage.received += (int64_t)*used;
    if (result == DECODE_OK) {
        hand_over(transfer, &message);
    } else if (result == DECODE_MALFORMED) {
        transfer->wire->too_large = transfer->decoder.body.len + FRAME_BODY_MAX > MESSAGE_BODY_MAX;
        wire_fail(transfer->wire, err.text);
    }
}

/* As a socket would: the receiver holds what it has read, but not what is yet to come. */
static void deliver(void *arg, struct bytes head, struct bytes tail)
{
    struct transfer *transfer = arg;
    if (transfer->wire->failed)
        return;
    struct meter *previous = meter_switch(&transfer->to->meter);
    buffer_append(&transfer->input, head);
    buffer_append(&transfer->input, tail);
    size_t used;
    decode(transfer, buffer_bytes(&transfer->input), &used);
    buffer_drop_front(&transfer->input, used);
    meter_switch(previous);
}

static void finish(struct transfer *transfer)
{
    struct meter *previous = meter_switch(&transfer->to->meter);
    buffer_free(&transfer->input);
    frame_decoder_free(&transfer->decoder);
    meter_switch(previous);
}

void wire_send_down(struct wire *wire, struct port *parent, struct port *child,
                    const struct message *message)
{
    struct transfer transfer = {.wire = wire, .from = parent, .to = child};
    int64_t length = count_sent(parent, message);
    if (wire->failed)
        return;
    bool same_for_all = message->type == MESSAGE_JOB || message->type == MESSAGE_FENCE_RELEASE;
    if (same_for_all && child->shares) {
        struct meter *previous = meter_switch(&child->meter);
        child->meter.usage.received += length;
        hand_over(&transfer, message);
        meter_switch(previous);
    } else {
        frames_encode(message, deliver, &transfer);
        finish(&transfer);
    }
}

static void append_frame(void *frames, struct bytes head, struct bytes tail)
{
    buffer_append(frames, head);
    buffer_append(frames, tail);
}

void wire_send_up(struct wire *wire, struct port *child, struct port *parent,
                  const struct message *message)
{
    count_sent(child, message);
    struct meter *previous = meter_switch(NULL);
    struct letter *letter = memory_zeroed(1, sizeof *letter);
    letter->transfer = (struct transfer){.wire = wire, .from = child, .to = parent};
    frames_encode(message, append_frame, &letter->frames);
    SLIST_INSERT_HEAD(&wire->rising, letter, next);
    meter_switch(previous);
}

static void deliver_letter(struct letter *letter)
{
    struct bytes rest = buffer_bytes(&letter->frames);
    while (rest.len > 0) {
        struct bytes piece = {rest.data, rest.len < FRAME_BODY_MAX ? rest.len : FRAME_BODY_MAX};
        deliver(&letter->transfer, piece, bytes_of(""));
        rest = bytes_after(rest, piece.len);
    }
    finish(&letter->transfer);
}

/* A proxy sends one message up for each fence, so their order does not matter. */
void wire_settle(struct wire *wire)
{
    struct meter *previous = meter_switch(NULL);
    while (!SLIST_EMPTY(&wire->rising)) {
        struct letter *letter = SLIST_FIRST(&wire->rising);
        SLIST_REMOVE_HEAD(&wire->rising, next);
        deliver_letter(letter);
        buffer_free(&letter->frames);
        free(letter);
    }
    meter_switch(previous);
}
