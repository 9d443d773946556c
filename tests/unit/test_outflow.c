/* The channel is closed, so what has been sent shows in the credit that is left. */
#include "control/outflow.h"
#include "tests/unit/check.h"

static struct message output(const char *text)
{
    return (struct message){MESSAGE_OUTPUT, .output = {.data = bytes_of(text)}};
}

TEST(one_message_may_overdraw_and_the_rest_wait_their_turn)
{
    struct channel closed = {0};
    struct outflow flow = {0};
    const struct message messages[] = {output("a"), output("bb"), output("cccc")};
    outflow_add_credit(&flow, &closed, 1);
    for (size_t i = 0; i < COUNT_OF(messages); i++)
        outflow_send(&flow, &closed, &messages[i]);

    for (size_t i = 0; i < COUNT_OF(messages); i++) {
        assert_int_equal(1 - flow.credit, outflow_cost(&messages[i]));
        assert_true(outflow_is_full(&flow));
        assert_int_equal(outflow_is_empty(&flow), i == COUNT_OF(messages) - 1);
        outflow_add_credit(&flow, &closed, outflow_cost(&messages[i]));
    }
    assert_false(outflow_is_full(&flow));
}

TEST(even_an_empty_message_costs_credit_and_waits_for_it)
{
    struct channel closed = {0};
    struct outflow flow = {0};
    struct message empty = output("");
    assert_true(outflow_cost(&empty) > 0);
    outflow_send(&flow, &closed, &empty);
    assert_false(outflow_is_empty(&flow));
    outflow_free(&flow);
    assert_true(outflow_is_empty(&flow));
}
