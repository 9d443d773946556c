#include "base/dial.h"

#include "base/buffer.h"
#include "base/clock.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

/* Long enough for a fast network to resolve its neighbour, and so not lose to a slow one. */
#define HEAD_START (250 * MILLISECOND)

static int release(struct dial *dial, int index)
{
    int fd = dial->fds[index];
    if (dial->epoll >= 0)
        epoll_ctl(dial->epoll, EPOLL_CTL_DEL, fd, NULL);
    dial->fds[index] = -1;
    return fd;
}

static void start(struct dial *dial, int index)
{
    int fd = socket_connect(dial->hosts[index], dial->port, dial->congestion_control);
    dial->fds[index] = fd;
    dial->failures[index] = fd < 0 ? errno : ETIMEDOUT;
    if (fd >= 0 && dial->epoll >= 0)
        epoll_ctl(dial->epoll, EPOLL_CTL_ADD, fd,
                  &(struct epoll_event){EPOLLOUT, {.ptr = dial->owner}});
}

static bool has_connected(struct dial *dial, int index)
{
    struct pollfd state = {.fd = dial->fds[index], .events = POLLOUT | POLLRDHUP};
    if (state.fd < 0 || poll(&state, 1, 0) < 1)
        return false;
    if (state.revents == POLLOUT)
        return true;
    int failure = 0;
    getsockopt(state.fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
    close(release(dial, index));
    dial->failures[index] = failure;
    /* It did connect, but our owner was busy for so long that the listener has dropped it. */
    if (failure == 0 || failure == ECONNRESET || failure == EPIPE) {
        start(dial, index);
        dial->due =
            clock_nanoseconds() + (index + 1 < dial->host_count ? HEAD_START : dial->timeout);
    }
    return false;
}

static bool any_is_silent(const struct dial *dial)
{
    for (int i = 0; i < dial->started; i++)
        if (dial->failures[i] == ETIMEDOUT)
            return true;
    return false;
}

enum dial_state dial_advance(struct dial *dial)
{
    for (;;) {
        /* The time is read first, so that a pause of this process is never blamed on the peer. */
        int64_t now = clock_nanoseconds();
        bool any_is_open = false;
        for (dial->winner = 0; dial->winner < dial->started; dial->winner++) {
            if (has_connected(dial, dial->winner))
                return DIAL_CONNECTED;
            any_is_open |= dial->fds[dial->winner] >= 0;
        }
        if (any_is_open && now < dial->due)
            return DIAL_UNDER_WAY;
        if (dial->started == dial->host_count)
            return any_is_silent(dial) ? DIAL_TIMED_OUT : DIAL_FAILED;
        start(dial, dial->started);
        if (dial->failures[dial->started] == EMFILE || dial->failures[dial->started] == ENFILE)
            return DIAL_NO_DESCRIPTOR;
        dial->started++;
        dial->due = now + (dial->started < dial->host_count ? HEAD_START : dial->timeout);
    }
}

int dial_take(struct dial *dial)
{
    return release(dial, dial->winner);
}

void dial_explain(const struct dial *dial, struct error *err)
{
    struct buffer text = {0};
    for (int i = 0; i < dial->started; i++)
        buffer_printf(&text, "%s%s port %u: %s", i ? "; " : "",
                      socket_host_text(dial->hosts[i]).text, dial->port,
                      strerror(dial->failures[i]));
    error_set(err, "%s", text.data);
    buffer_free(&text);
}

void dial_stop(struct dial *dial)
{
    for (int i = 0; i < dial->started; i++)
        if (dial->fds[i] >= 0)
            close(release(dial, i));
}
