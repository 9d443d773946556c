/* The channel is closed, so what has been sent shows in the credit that is left. */
#include "control/credit.h"
#include "tests/unit/check.h"

static struct message output(const char *text)
{
    return (struct message){MESSAGE_OUTPUT, .output = {.data = bytes_of(text)}};
}

TEST(one_message_may_overdraw_and_the_rest_wait_their_turn)
{
    struct channel closed = {0};
    struct output_credit credit = {0};
    const struct message messages[] = {output("a"), output("bb"), output("cccc")};
    output_credit_add(&credit, &closed, 1);
    for (size_t i = 0; i < COUNT_OF(messages); i++)
        output_credit_send(&credit, &closed, &messages[i]);

    for (size_t i = 0; i < COUNT_OF(messages); i++) {
        assert_int_equal(1 - credit.balance, output_credit_cost(&messages[i]));
        assert_true(output_credit_is_full(&credit));
        assert_int_equal(output_credit_is_empty(&credit), i == COUNT_OF(messages) - 1);
        output_credit_add(&credit, &closed, output_credit_cost(&messages[i]));
    }
    assert_false(output_credit_is_full(&credit));
}

TEST(even_an_empty_message_costs_credit_and_waits_for_it)
{
    struct channel closed = {0};
    struct output_credit credit = {0};
    struct message empty = output("");
    assert_true(output_credit_cost(&empty) > 0);
    output_credit_send(&credit, &closed, &empty);
    assert_false(output_credit_is_empty(&credit));
    output_credit_free(&credit);
    assert_true(output_credit_is_empty(&credit));
}
