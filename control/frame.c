#include "control/frame.h"

#include "base/pack.h"
#include "base/text.h"

#include <string.h>
#include <sys/param.h>

#define GREETING "volley-proxy protocol "

enum {
    VERSION_DIGITS_MAX = 10,
    HEADER_SIZE = 8,
    MORE_FOLLOWS = 1 << 16,
};

void greeting_encode(struct buffer *out)
{
    buffer_printf(out, GREETING "%d\n", PROTOCOL_VERSION);
}

enum decode greeting_decode(struct bytes in, size_t *used, struct error *err)
{
    size_t prefix = strlen(GREETING);
    const char *start = memmem(in.data, in.len, GREETING, prefix);
    if (!start) {
        *used = in.len - MIN(in.len, prefix - 1);
        return DECODE_NEED_MORE;
    }
    *used = (size_t)(start - in.data);
    struct bytes rest = bytes_after(in, *used + prefix);
    size_t available = rest.len;
    struct bytes digits = bytes_split(&rest, '\n');
    if (digits.len == available && available <= VERSION_DIGITS_MAX)
        return DECODE_NEED_MORE;

    uint32_t version;
    if (!bytes_to_number(digits, UINT32_MAX, &version) || digits.len > VERSION_DIGITS_MAX) {
        error_set(err, "its greeting was garbled");
        return DECODE_MALFORMED;
    }
    if (version != PROTOCOL_VERSION) {
        error_set(err, "it speaks protocol version %u and we speak %d", version, PROTOCOL_VERSION);
        error_advise(err, "install the same version of Volley on every node");
        return DECODE_MALFORMED;
    }
    *used = in.len - rest.len;
    return DECODE_OK;
}

static struct bytes take_up_to(struct bytes *rest, size_t most)
{
    struct bytes taken = {rest->data, MIN(rest->len, most)};
    *rest = bytes_after(*rest, taken.len);
    return taken;
}

void frames_encode(const struct message *message, frame_writer *write, void *arg)
{
    struct buffer encoded = {0};
    struct buffer head = {0};
    struct bytes payload = message_encode(message, &encoded);
    struct bytes fields = buffer_bytes(&encoded);
    for (bool more = true; more;) {
        struct bytes first = take_up_to(&fields, FRAME_BODY_MAX);
        struct bytes second = take_up_to(&payload, FRAME_BODY_MAX - first.len);
        more = fields.len + payload.len > 0;
        buffer_resize(&head, 0);
        pack_u32(&head, (uint32_t)(first.len + second.len));
        pack_u32(&head, message->type | (more ? MORE_FOLLOWS : 0));
        buffer_append(&head, first);
        write(arg, buffer_bytes(&head), second);
    }
    buffer_free(&head);
    buffer_free(&encoded);
}

void frame_encode_start(const struct message *message, size_t missing, struct buffer *out)
{
    struct buffer fields = {0};
    struct bytes payload = message_encode(message, &fields);
    pack_u32(out, (uint32_t)(fields.len + payload.len + missing));
    pack_u32(out, message->type);
    buffer_append(out, buffer_bytes(&fields));
    buffer_append(out, payload);
    buffer_free(&fields);
}

struct frame {
    uint32_t type;
    bool more;
    struct bytes body;
};

static enum decode frame_decode(struct bytes in, struct frame *frame, struct error *err)
{
    struct unpack header = {.rest = in};
    uint32_t size = unpack_u32(&header);
    uint32_t word = unpack_u32(&header);
    if (header.failed)
        return DECODE_NEED_MORE;
    *frame = (struct frame){word & ~(uint32_t)MORE_FOLLOWS, word & MORE_FOLLOWS,
                            (struct bytes){header.rest.data, size}};
    bool bad_size = frame->more ? size != FRAME_BODY_MAX : size > FRAME_BODY_MAX;
    if (bad_size || frame->type >= MESSAGE_TYPE_COUNT) {
        error_set(err, "something that is not a frame: '%s'",
                  text_excerpt(take_up_to(&in, 60)).text);
        return DECODE_MALFORMED;
    }
    return header.rest.len < size ? DECODE_NEED_MORE : DECODE_OK;
}

static int assemble(struct frame_decoder *decoder, const struct frame *frame, struct error *err)
{
    if (decoder->in_message && frame->type != decoder->type)
        return error_set(err, "a frame in the middle of another message");
    if (decoder->body.len + frame->body.len > MESSAGE_BODY_MAX)
        return error_set(err, "a message of more than %d MiB", MESSAGE_BODY_MAX >> 20);
    buffer_append(&decoder->body, frame->body);
    decoder->type = frame->type;
    decoder->in_message = frame->more;
    return 0;
}

enum decode frames_decode(struct frame_decoder *decoder, struct bytes in, size_t *used,
                          struct message *message, struct error *err)
{
    *used = 0;
    if (!decoder->in_message)
        buffer_free(&decoder->body);
    struct frame frame;
    do {
        enum decode result = frame_decode(bytes_after(in, *used), &frame, err);
        if (result != DECODE_OK)
            return result;
        *used += HEADER_SIZE + frame.body.len;
        if ((frame.more || decoder->in_message) && assemble(decoder, &frame, err) < 0)
            return DECODE_MALFORMED;
    } while (frame.more);

    struct bytes body = decoder->body.len ? buffer_bytes(&decoder->body) : frame.body;
    return message_decode(frame.type, body, message, err) < 0 ? DECODE_MALFORMED : DECODE_OK;
}

void frame_decoder_free(struct frame_decoder *decoder)
{
    buffer_free(&decoder->body);
}
