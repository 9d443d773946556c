#include "base/clock.h"
#include "base/dial.h"
#include "tests/unit/check.h"

#include <poll.h>
#include <unistd.h>

/* Its listener is on the second address alone. */
static struct dial dial_to_new_listener(int *listener)
{
    struct dial dial = {.host_count = 2, .timeout = 60 * SECOND, .epoll = -1};
    assert_true(socket_parse_host("127.0.0.2", &dial.hosts[0]));
    dial.hosts[1] = HOST_LOOPBACK;
    *listener = socket_listen(HOST_LOOPBACK, (struct port_range){0}, &dial.port);
    assert_true(*listener >= 0);
    return dial;
}

static enum dial_state finish(struct dial *dial)
{
    enum dial_state state;
    while ((state = dial_advance(dial)) == DIAL_UNDER_WAY)
        usleep(1000);
    return state;
}

static void await_input(int fd)
{
    assert_int_equal(poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 60000), 1);
}

static void accept_and_close(int listener)
{
    await_input(listener);
    assert_int_equal(close(socket_accept(listener)), 0);
}

TEST(a_connection_that_was_dropped_before_it_was_taken_is_made_again)
{
    int listener;
    struct dial dial = dial_to_new_listener(&listener);
    assert_int_equal(finish(&dial), DIAL_CONNECTED);
    assert_int_equal(dial.winner, 1);
    accept_and_close(listener);
    await_input(dial.fds[1]);
    assert_int_equal(finish(&dial), DIAL_CONNECTED);
    accept_and_close(listener);
    dial_stop(&dial);
    close(listener);
}

TEST(each_address_that_refuses_is_named)
{
    int listener;
    struct dial dial = dial_to_new_listener(&listener);
    shutdown(listener, SHUT_RD);
    assert_int_equal(finish(&dial), DIAL_FAILED);
    struct error err;
    dial_explain(&dial, &err);
    char *expected = text_format("127.0.0.2 port %u: Connection refused; "
                                 "127.0.0.1 port %u: Connection refused",
                                 dial.port, dial.port);
    assert_string_equal(err.text, expected);
    free(expected);
    close(listener);
}
