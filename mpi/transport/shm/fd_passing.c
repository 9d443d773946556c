#include "mpi/transport/shm/fd_passing.h"

#include "base/memory.h"
#include "base/retry.h"
#include "mpi/transport/shm/doorbell.h"
#include "mpi/transport/shm/node_socket.h"
#include "mpi/util/timing.h"
#include "mpi/wireup/lost_peer.h"
#include "mpi/wireup/peers.h"
#include "mpi/wireup/wireup.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#define FENCE_AFTER SECOND
#define COMPLAIN_AFTER (30 * SECOND)

struct rank_greeting {
    int peer;
    bool in_fence;
    cpu_set_t cpus;
};

struct member {
    int fd; /* or -1 */
    int peer;
    bool is_separate; /* in another network namespace */
};

struct startup_wait {
    int64_t since;
    bool may_fence;
    bool in_fence;
    bool complained;
};

/* The shared file, and for a separate rank the sockets. */
enum {
    PASSED_MAX = 1 + DOORBELL_SOCKETS
};

union passed_descriptors {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(PASSED_MAX * sizeof(int))];
};

static int handle_delay(struct startup_wait *wait, struct error *err)
{
    int64_t waited = timing_now() - wait->since;
    if (waited > COMPLAIN_AFTER && !wait->complained) {
        wait->complained = true;
        fprintf(stderr,
                "rank %d: still waiting for other ranks of this node to initialise MPI; "
                "they must run as one user, and share a network namespace or /dev/shm\n",
                job.self.rank);
    }
    if (waited < FENCE_AFTER || !wait->may_fence || wait->in_fence)
        return 0;
    wait->in_fence = true;
    return wireup_enter_fence(err);
}

static int finish_fence(const struct startup_wait *wait, bool needed, struct error *err)
{
    if (!needed)
        return 0;
    return wait->in_fence ? wireup_leave_fence(err) : wireup_fence(err);
}

static struct rank_greeting own_greeting(const struct startup_wait *wait)
{
    struct rank_greeting greeting = {.peer = job.self.rank, .in_fence = wait->in_fence};
    /* That fails only with more CPUs than the set can hold. */
    if (sched_getaffinity(0, sizeof greeting.cpus, &greeting.cpus) < 0)
        memset(&greeting.cpus, 0xff, sizeof greeting.cpus);
    return greeting;
}

/* Returns a connection from a rank, whose greeting it adds to ALL. */
static struct member admit(struct node_listener *listener, struct startup_wait *wait,
                           struct rank_greeting *all, struct error *err)
{
    while (handle_delay(wait, err) == 0) {
        bool is_separate = false;
        int fd = node_listener_accept(listener, &is_separate);
        if (fd < 0 && errno == EAGAIN)
            continue;
        if (fd < 0) {
            error_from_errno(err, "cannot meet the other ranks of this node");
            break;
        }
        struct rank_greeting one;
        if (RETRY_ON_EINTR(recv(fd, &one, sizeof one, 0)) == sizeof one) {
            all->in_fence |= one.in_fence;
            CPU_OR(&all->cpus, &all->cpus, &one.cpus);
            return (struct member){fd, one.peer, is_separate};
        }
        close(fd);
    }
    return (struct member){.fd = -1};
}

static int send_descriptors(struct member member, const int *fds, int count, bool fence_needed,
                            struct error *err)
{
    union passed_descriptors control = {.bytes = {0}};
    control.header.cmsg_len = CMSG_LEN(count * sizeof *fds);
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(&control.header), fds, count * sizeof *fds);
    struct iovec data = {&fence_needed, sizeof fence_needed};
    struct msghdr message = {.msg_iov = &data,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_SPACE(count * sizeof *fds)};
    if (RETRY_ON_EINTR(sendmsg(member.fd, &message, MSG_NOSIGNAL)) >= 0)
        return 0;
    if (errno == EPIPE || errno == ECONNRESET)
        lost_peer_note(member.peer);
    return error_from_errno(err, "cannot share memory with rank %d", member.peer);
}

static int send_file(struct member member, int file, bool fence_needed, struct error *err)
{
    int fds[PASSED_MAX] = {file};
    int count = 1;
    while (member.is_separate && count < PASSED_MAX && (fds[count] = doorbell_new_socket()) >= 0)
        count++;
    int result = send_descriptors(member, fds, count, fence_needed, err);
    while (--count > 0)
        close(fds[count]);
    return result;
}

static int serve(struct node_listener *listener, int file, struct startup_wait *wait, bool *crowded,
                 struct error *err)
{
    struct member *members = memory_zeroed(job.local_size, sizeof *members);
    struct rank_greeting all = own_greeting(wait);
    int count = 0;
    while (count < job.local_size - 1 &&
           (members[count] = admit(listener, wait, &all, err)).fd >= 0)
        count++;
    node_listener_close(listener);
    int result = count == job.local_size - 1 ? 0 : -1;
    bool fence_needed = all.in_fence || wait->in_fence;
    *crowded = job.local_size > CPU_COUNT(&all.cpus);
    for (int i = 0; i < count; i++) {
        if (result == 0)
            result = send_file(members[i], file, fence_needed, err);
        close(members[i].fd);
    }
    free(members);
    return result < 0 ? -1 : finish_fence(wait, fence_needed, err);
}

int fd_passing_give(int file, bool fenced, bool *crowded, struct error *err)
{
    struct startup_wait wait = {.since = timing_now(), .may_fence = !fenced};
    struct node_listener listener;
    if (node_listener_open(&listener, err) < 0)
        return -1;
    return serve(&listener, file, &wait, crowded, err);
}

static int reach_first_rank(struct node_client *client, struct startup_wait *wait,
                            struct error *err)
{
    for (;;) {
        int64_t waited = timing_now() - wait->since;
        int result = node_client_connect(client, waited, err);
        if (result != 0)
            return result;
        if (handle_delay(wait, err) < 0)
            return -1;
        timing_sleep(NULL, 0, MIN(waited / 8, 20 * MILLISECOND));
    }
}

static int receive_file(int fd, const struct startup_wait *wait, struct error *err)
{
    struct rank_greeting greeting = own_greeting(wait);
    bool fence_needed;
    union passed_descriptors control;
    struct iovec data = {&fence_needed, sizeof fence_needed};
    struct msghdr message = {.msg_iov = &data,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    if (RETRY_ON_EINTR(send(fd, &greeting, sizeof greeting, MSG_NOSIGNAL)) < 0 ||
        RETRY_ON_EINTR(recvmsg(fd, &message, MSG_CMSG_CLOEXEC)) <= 0) {
        lost_peer_note(job.local_peers[0]);
        return error_set(err, "got no shared memory from rank %d", job.local_peers[0]);
    }
    if (!CMSG_FIRSTHDR(&message))
        return error_set(err, "no descriptor is left for the node's shared memory");
    int fds[PASSED_MAX];
    size_t size = control.header.cmsg_len - CMSG_LEN(0);
    memcpy(fds, CMSG_DATA(&control.header), size);
    doorbell_adopt_sockets(fds + 1, (int)(size / sizeof *fds) - 1);
    if (finish_fence(wait, fence_needed, err) == 0)
        return fds[0];
    close(fds[0]);
    return -1;
}

int fd_passing_take(bool fenced, struct error *err)
{
    struct startup_wait wait = {.since = timing_now(), .may_fence = !fenced};
    struct node_client client;
    if (node_client_open(&client, err) < 0)
        return -1;
    int file = reach_first_rank(&client, &wait, err) < 0 ? -1 : receive_file(client.fd, &wait, err);
    node_client_close(&client);
    return file;
}
