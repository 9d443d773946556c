#include "mpi/transport/shm/fd_passing.h"

#include "base/memory.h"
#include "mpi/util/timing.h"
#include "mpi/wireup/lost_peer.h"
#include "mpi/wireup/peers.h"
#include "mpi/wireup/wireup.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/un.h>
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
};

struct arrival_wait {
    int64_t since;
    bool may_fence;
    bool in_fence;
    bool complained;
};

union one_descriptor {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

/* An abstract name, which leaves no file behind. */
static socklen_t meeting_place(struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = snprintf(address->sun_path + 1, sizeof address->sun_path - 1,
                          "volley-%u-%" PRIx64 "-%d", geteuid(), job.id, job.local_peers[0]);
    return offsetof(struct sockaddr_un, sun_path) + 1 + length;
}

static bool is_our_user(int fd)
{
    struct ucred other;
    socklen_t size = sizeof other;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &other, &size) == 0 && other.uid == geteuid();
}

static int note_delay(struct arrival_wait *wait, struct error *err)
{
    int64_t waited = timing_now() - wait->since;
    if (waited > COMPLAIN_AFTER && !wait->complained) {
        wait->complained = true;
        fprintf(stderr,
                "rank %d: still waiting for other ranks of this node to initialise MPI; "
                "they must run as one user, in one network namespace\n",
                job.self.rank);
    }
    if (waited < FENCE_AFTER || !wait->may_fence || wait->in_fence)
        return 0;
    wait->in_fence = true;
    return wireup_enter_fence(err);
}

static int finish_fence(const struct arrival_wait *wait, bool needed, struct error *err)
{
    if (!needed)
        return 0;
    return wait->in_fence ? wireup_leave_fence(err) : wireup_fence(err);
}

static struct rank_greeting own_greeting(const struct arrival_wait *wait)
{
    struct rank_greeting greeting = {.peer = job.self.rank, .in_fence = wait->in_fence};
    /* That fails only with more CPUs than the set can hold. */
    if (sched_getaffinity(0, sizeof greeting.cpus, &greeting.cpus) < 0)
        memset(&greeting.cpus, 0xff, sizeof greeting.cpus);
    return greeting;
}

/* Returns a connection from a rank, whose greeting it adds to ALL. */
static struct member admit(int listener, struct arrival_wait *wait, struct rank_greeting *all,
                           struct error *err)
{
    while (note_delay(wait, err) == 0) {
        if (timing_sleep(&(struct pollfd){.fd = listener, .events = POLLIN}, 1,
                         250 * MILLISECOND) <= 0)
            continue;
        int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (fd < 0) {
            error_from_errno(err, "cannot meet the other ranks of this node");
            break;
        }
        struct rank_greeting one;
        if (is_our_user(fd) && TEMP_FAILURE_RETRY(recv(fd, &one, sizeof one, 0)) == sizeof one) {
            all->in_fence |= one.in_fence;
            CPU_OR(&all->cpus, &all->cpus, &one.cpus);
            return (struct member){fd, one.peer};
        }
        close(fd);
    }
    return (struct member){.fd = -1};
}

static int send_file(struct member member, int file, bool fence_needed, struct error *err)
{
    union one_descriptor control = {.bytes = {0}};
    control.header.cmsg_len = CMSG_LEN(sizeof file);
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(&control.header), &file, sizeof file);
    struct iovec data = {&fence_needed, sizeof fence_needed};
    struct msghdr message = {.msg_iov = &data,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    if (TEMP_FAILURE_RETRY(sendmsg(member.fd, &message, MSG_NOSIGNAL)) >= 0)
        return 0;
    if (errno == EPIPE || errno == ECONNRESET)
        lost_peer_note(member.peer);
    return error_from_errno(err, "cannot share memory with rank %d", member.peer);
}

static int serve(int listener, int file, struct arrival_wait *wait, bool *crowded,
                 struct error *err)
{
    struct member *members = memory_zeroed(job.local_size, sizeof *members);
    struct rank_greeting all = own_greeting(wait);
    int count = 0;
    while (count < job.local_size - 1 &&
           (members[count] = admit(listener, wait, &all, err)).fd >= 0)
        count++;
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
    struct arrival_wait wait = {.since = timing_now(), .may_fence = !fenced};
    struct sockaddr_un address;
    socklen_t length = meeting_place(&address);
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    int result;
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, length) < 0 ||
        listen(listener, job.local_size) < 0)
        result = error_from_errno(err, "cannot listen at @%s", address.sun_path + 1);
    else
        result = serve(listener, file, &wait, crowded, err);
    if (listener >= 0)
        close(listener);
    return result;
}

static int reach_first_rank(int fd, struct arrival_wait *wait, struct error *err)
{
    struct sockaddr_un address;
    socklen_t length = meeting_place(&address);
    while (connect(fd, (struct sockaddr *)&address, length) < 0) {
        if (errno != ECONNREFUSED && errno != EINTR)
            return error_from_errno(err, "cannot reach rank %d", job.local_peers[0]);
        if (note_delay(wait, err) < 0)
            return -1;
        int64_t pause = (timing_now() - wait->since) / 8;
        timing_sleep(NULL, 0, MIN(pause, 20 * MILLISECOND));
    }
    if (!is_our_user(fd))
        return error_set(err, "another user listens at @%s", address.sun_path + 1);
    return 0;
}

static int receive_file(int fd, const struct arrival_wait *wait, struct error *err)
{
    struct rank_greeting greeting = own_greeting(wait);
    bool fence_needed;
    union one_descriptor control;
    struct iovec data = {&fence_needed, sizeof fence_needed};
    struct msghdr message = {.msg_iov = &data,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    if (TEMP_FAILURE_RETRY(send(fd, &greeting, sizeof greeting, MSG_NOSIGNAL)) < 0 ||
        TEMP_FAILURE_RETRY(recvmsg(fd, &message, MSG_CMSG_CLOEXEC)) <= 0) {
        lost_peer_note(job.local_peers[0]);
        return error_set(err, "got no shared memory from rank %d", job.local_peers[0]);
    }
    if (!CMSG_FIRSTHDR(&message))
        return error_set(err, "no descriptor is left for the node's shared memory");
    int file;
    memcpy(&file, CMSG_DATA(&control.header), sizeof file);
    if (finish_fence(wait, fence_needed, err) == 0)
        return file;
    close(file);
    return -1;
}

int fd_passing_take(bool fenced, struct error *err)
{
    struct arrival_wait wait = {.since = timing_now(), .may_fence = !fenced};
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return error_from_errno(err, "cannot create a socket");
    int file = reach_first_rank(fd, &wait, err) < 0 ? -1 : receive_file(fd, &wait, err);
    close(fd);
    return file;
}
