#include "mpi/dynamic/leader_socket.h"

#include "base/text.h"
#include "mpi/object/errors.h"
#include "mpi/object/info.h"
#include "mpi/p2p/vci.h"
#include "mpi/util/timing.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

/* The number changes with anything that two jobs must agree on. */
#define PROTOCOL_VERSION "volley2"

enum {
    LONGEST_SLEEP_MS = 32
};

void leader_socket_await(int fd, short events, int *sleep_ms)
{
    vci_lock(vci_default);
    bool moved = vci_poll(vci_default, true);
    vci_unlock(vci_default);
    if (moved)
        *sleep_ms = 0;
    timing_sleep(&(struct pollfd){.fd = fd, .events = events}, 1, *sleep_ms * MILLISECOND);
    if (*sleep_ms < LONGEST_SLEEP_MS)
        ++*sleep_ms;
}

/* Adds the RESULT of a send or a receive to *DONE. */
static int count(const struct leader_socket *leader, ssize_t result, size_t *done)
{
    if (result > 0)
        *done += result;
    else if (result == 0 || errno == ECONNRESET || errno == EPIPE)
        return fail(leader->class, "the other side has hung up");
    else if (errno != EAGAIN && errno != EINTR)
        return fail(leader->class, "cannot talk to the other side: %s", strerror(errno));
    return MPI_SUCCESS;
}

static int swap(struct bridge *bridge, const void *out, size_t out_size, void *in, size_t in_size)
{
    const struct leader_socket *leader = CONTAINER_OF(bridge, struct leader_socket, bridge);
    size_t sent = 0;
    size_t received = 0;
    for (int sleep_ms = 0;;) {
        int code = MPI_SUCCESS;
        if (sent < out_size) {
            const char *rest = (const char *)out + sent;
            code =
                count(leader, send(leader->fd, rest, out_size - sent, MSG_DONTWAIT | MSG_NOSIGNAL),
                      &sent);
        }
        if (received < in_size && !code) {
            char *rest = (char *)in + received;
            code =
                count(leader, recv(leader->fd, rest, in_size - received, MSG_DONTWAIT), &received);
        }
        int awaited = (sent < out_size ? POLLOUT : 0) | (received < in_size ? POLLIN : 0);
        if (code || !awaited)
            return code;
        if (timing_now() > leader->deadline)
            return fail(leader->class, "the other side has not answered in time");
        leader_socket_await(leader->fd, (short)awaited, &sleep_ms);
    }
}

struct leader_socket leader_socket_on(int fd, int class)
{
    return (struct leader_socket){{swap}, fd, class, NO_DEADLINE};
}

int leader_socket_swap_versions(struct leader_socket *leader)
{
    char theirs[sizeof PROTOCOL_VERSION];
    int code =
        swap(&leader->bridge, PROTOCOL_VERSION, sizeof PROTOCOL_VERSION, theirs, sizeof theirs);
    if (!code && memcmp(theirs, PROTOCOL_VERSION, sizeof PROTOCOL_VERSION) != 0)
        return fail(leader->class, "the other side is not this version of this MPI library");
    return code;
}

int leader_socket_read_deadline(struct info *info, int seconds, int64_t *deadline)
{
    double limit = seconds;
    char *text = info_get(info, "timeout");
    int code = MPI_SUCCESS;
    if (text) {
        char *end;
        limit = strtod(text, &end);
        if (end == text || *end || !(limit >= 0 && limit <= INT_MAX))
            code = fail(MPI_ERR_INFO_VALUE, "timeout is \"%s\", which is no number of seconds",
                        text_excerpt(bytes_of(text)).text);
    }
    free(text);
    bool is_limited = !code && limit > 0;
    *deadline = is_limited ? timing_now() + (int64_t)(limit * SECOND) : NO_DEADLINE;
    return code;
}
