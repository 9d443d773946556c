#include "control/frame.h"
#include "tests/unit/random.h"

static void write_frame(void *stream, struct bytes head, struct bytes tail)
{
    buffer_append(stream, head);
    buffer_append(stream, tail);
}

static void send_job(struct buffer *stream, struct bytes job)
{
    frames_encode(&(struct message){MESSAGE_JOB, .job = job}, write_frame, stream);
}

/* Consumes the whole messages of INPUT, and appends each one's payload and a '|' to JOBS. */
static enum decode receive_jobs(struct frame_decoder *decoder, struct buffer *input,
                                struct buffer *jobs)
{
    enum decode result;
    do {
        struct message message;
        struct error err;
        size_t used;
        result = frames_decode(decoder, buffer_bytes(input), &used, &message, &err);
        if (result == DECODE_OK) {
            buffer_append(jobs, message.job);
            buffer_append_char(jobs, '|');
        }
        buffer_drop_front(input, used);
    } while (result == DECODE_OK);
    return result;
}

/* Frees STREAM. */
static void assert_received(struct buffer *stream, enum decode result, const char *expected)
{
    struct frame_decoder decoder = {0};
    struct buffer jobs = {0};
    assert_int_equal(receive_jobs(&decoder, stream, &jobs), result);
    assert_drained(&jobs, expected);
    frame_decoder_free(&decoder);
    buffer_free(stream);
}

TEST(a_message_around_or_above_the_frame_limit_arrives_whole)
{
    const size_t sizes[] = {0, FRAME_BODY_MAX, FRAME_BODY_MAX + 1, (size_t)2 * FRAME_BODY_MAX};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct buffer job = {0};
        struct buffer stream = {0};
        append_repeated(&job, 'x', sizes[i]);
        send_job(&stream, buffer_bytes(&job));
        send_job(&stream, LITERAL("next"));
        buffer_printf(&job, "|next|");
        assert_received(&stream, DECODE_NEED_MORE, buffer_text(&job));
        buffer_free(&job);
    }
}

TEST(a_bad_header_is_refused_without_waiting_for_its_body)
{
    const uint32_t more_follows = 1 << 16;
    const uint32_t headers[][2] = {{FRAME_BODY_MAX + 1, MESSAGE_JOB},
                                   {1, MESSAGE_TYPE_COUNT},
                                   {1, MESSAGE_JOB | more_follows}};
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        struct buffer stream = {0};
        pack_u32(&stream, headers[i][0]);
        pack_u32(&stream, headers[i][1]);
        assert_received(&stream, DECODE_MALFORMED, "");
    }
}

TEST(a_frame_in_the_middle_of_another_message_is_refused)
{
    struct buffer stream = {0};
    pack_u32(&stream, FRAME_BODY_MAX);
    pack_u32(&stream, MESSAGE_UNREACHABLE | 1 << 16);
    append_repeated(&stream, 'x', FRAME_BODY_MAX);
    send_job(&stream, LITERAL("job"));
    assert_received(&stream, DECODE_MALFORMED, "");
}

PROPERTY(a_stream_decodes_the_same_wherever_it_is_cut)
{
    struct buffer stream = {0};
    struct buffer expected = {0};
    for (int i = 0; i < 5; i++) {
        size_t start = expected.len;
        random_text(&expected, "ab\n\1", 40);
        send_job(&stream, bytes_after(buffer_bytes(&expected), start));
        buffer_append_char(&expected, '|');
    }
    struct frame_decoder decoder = {0};
    struct buffer input = {0};
    struct buffer jobs = {0};
    for (struct bytes rest = buffer_bytes(&stream); rest.len > 0;) {
        random_delivery(&rest, &input);
        assert_int_equal(receive_jobs(&decoder, &input, &jobs), DECODE_NEED_MORE);
    }
    assert_drained(&jobs, buffer_text(&expected));
    assert_drained(&input, "");
    frame_decoder_free(&decoder);
    buffer_free(&expected);
    buffer_free(&stream);
}

TEST(a_greeting_of_another_version_says_what_to_do)
{
    size_t used;
    struct error err;
    assert_int_equal(greeting_decode(LITERAL("volley-proxy protocol 999\n"), &used, &err),
                     DECODE_MALFORMED);
    assert_contains(err.text, "version 999");
    assert_contains(err.text, "install the same version");
}

TEST(a_greeting_whose_version_never_ends_is_refused)
{
    size_t used;
    struct error err;
    assert_int_equal(greeting_decode(LITERAL("volley-proxy protocol 00000000001"), &used, &err),
                     DECODE_MALFORMED);
}

PROPERTY(a_greeting_is_found_after_any_noise_wherever_it_is_cut)
{
    struct buffer stream = {0};
    random_text(&stream, "voley-prx \n", 80);
    greeting_encode(&stream);
    buffer_printf(&stream, "frames");
    struct bytes rest = buffer_bytes(&stream);
    struct buffer input = {0};
    enum decode result = DECODE_NEED_MORE;
    while (result == DECODE_NEED_MORE && rest.len > 0) {
        size_t used;
        struct error err;
        random_delivery(&rest, &input);
        result = greeting_decode(buffer_bytes(&input), &used, &err);
        buffer_drop_front(&input, used);
    }
    assert_int_equal(result, DECODE_OK);
    buffer_append(&input, rest);
    assert_drained(&input, "frames");
    buffer_free(&stream);
}
