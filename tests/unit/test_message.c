#include "control/message.h"
#include "tests/unit/check.h"

/* Returns the result of decoding MESSAGE into COPY, which points into BODY. */
static int transmit(const struct message *message, struct buffer *body, struct message *copy)
{
    struct error err;
    buffer_append(body, message_encode(message, body));
    return message_decode(message->type, buffer_bytes(body), copy, &err);
}

TEST(numbers_and_texts_arrive_in_their_fields)
{
    struct message sent = {
        MESSAGE_NAME, {1, 2}, .name = {3, NAME_LOOKUP, "service", .value = bytes_of("port")}};
    struct buffer body = {0};
    struct message got;
    assert_int_equal(transmit(&sent, &body, &got), 0);
    assert_true(proc_equal(got.proc, sent.proc));
    assert_int_equal(got.name.call, 3);
    assert_int_equal(got.name.operation, NAME_LOOKUP);
    assert_string_equal(got.name.service, "service");
    assert_true(bytes_equal(got.name.value, sent.name.value));

    struct error err;
    for (size_t len = 0; len < body.len - sent.name.value.len; len++)
        assert_int_equal(message_decode(MESSAGE_NAME, (struct bytes){body.data, len}, &got, &err),
                         -1);
    buffer_free(&body);
}

TEST(a_field_out_of_range_is_refused)
{
    const struct message bad[] = {
        {MESSAGE_SIGNAL, .signal = 1000},
        {MESSAGE_END, .end = {.how = ENDING_COUNT}},
        {MESSAGE_OUTPUT, .output = {.stream = STREAM_COUNT}},
        {MESSAGE_RANK_ENDED, .ended = {.code = 256}},
        {MESSAGE_FENCE_BROKEN, .proc = {0, RANKS_MAX}},
    };
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        struct buffer body = {0};
        struct message got;
        assert_int_equal(transmit(&bad[i], &body, &got), -1);
        buffer_free(&body);
    }
}

TEST(an_unknown_type_or_a_byte_too_many_is_refused)
{
    struct message got;
    struct error err;
    assert_int_equal(message_decode(MESSAGE_TYPE_COUNT, LITERAL(""), &got, &err), -1);
    assert_int_equal(message_decode(MESSAGE_DONE, LITERAL("x"), &got, &err), -1);
    assert_string_equal(err.text, "a malformed 'done' message");
}

TEST(only_messages_about_a_rank_need_it_to_exist)
{
    struct job_table nobody = {0};
    struct error err;
    assert_int_equal(message_check(&(struct message){.type = MESSAGE_ABORT}, &nobody, &err), -1);
    assert_int_equal(message_check(&(struct message){.type = MESSAGE_DONE}, &nobody, &err), 0);
}
