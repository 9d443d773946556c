/* frame: cuts a byte stream into messages, and a large message into frames.
 *
 * A frame is a 32-bit length, a 32-bit word with the message type and a flag that says that more
 * frames follow, and that many bytes of the body. Before its first frame, a proxy sends a
 * greeting, which lets its parent skip whatever a login shell has printed. */
#pragma once

#include "control/message.h"

enum {
    FRAME_BODY_MAX = 1 << 20,
    MESSAGE_BODY_MAX = 1 << 30,
    NOISE_MAX = 1 << 20, /* before the greeting */
};

void greeting_encode(struct buffer *out);

/* Sets *USED to the bytes that may be dropped: noise, and on DECODE_OK the greeting. */
enum decode greeting_decode(struct bytes in, size_t *used, struct error *err);

/* Calls WRITE for each frame, which is HEAD followed by TAIL. */
typedef void frame_writer(void *arg, struct bytes head, struct bytes tail);
void frames_encode(const struct message *message, frame_writer *write, void *arg);

/* Appends the one frame of MESSAGE, but for the last MISSING bytes of its payload. */
void frame_encode_start(const struct message *message, size_t missing, struct buffer *out);

/* Starts zeroed. */
struct frame_decoder {
    struct buffer body; /* of a message in several frames */
    uint32_t type;
    bool in_message;
};

/* Sets *USED whatever the result. MESSAGE points into IN or the decoder, until the next call. */
enum decode frames_decode(struct frame_decoder *decoder, struct bytes in, size_t *used,
                          struct message *message, struct error *err);
void frame_decoder_free(struct frame_decoder *decoder);
