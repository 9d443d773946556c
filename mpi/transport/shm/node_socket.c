#include "mpi/transport/shm/node_socket.h"

#include "mpi/util/timing.h"
#include "mpi/wireup/peers.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* Containers that are set up for MPI share it. */
#define DIRECTORY "/dev/shm"

/* The second is longer than a client's pause between attempts, so one that is merely early has
 * connected, and dropped its lock, before the first rank looks. */
#define LOCK_AFTER (10 * MILLISECOND)
#define LOOK_FOR_LOCK_AFTER (50 * MILLISECOND)

static struct sockaddr_un address_of(bool is_abstract)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + is_abstract, sizeof address.sun_path - 1,
             "%svolley-%u-%" PRIx64 "-%d", is_abstract ? "" : DIRECTORY "/", geteuid(), job.id,
             job.local_peers[0]);
    return address;
}

/* A byte that no other job or node is likely to choose. */
static struct flock lock_of(short type)
{
    off_t byte = (off_t)((job.id >> 2) + job.local_peers[0]);
    return (struct flock){.l_type = type, .l_start = byte, .l_len = 1};
}

static void close_if_open(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static bool is_our_user(int fd)
{
    struct ucred other;
    socklen_t size = sizeof other;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &other, &size) == 0 && other.uid == geteuid();
}

static int listen_at(struct sockaddr_un address)
{
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd >= 0 && (bind(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
                    listen(fd, job.local_size) < 0))
        close_if_open(&fd);
    return fd;
}

int node_listener_open(struct node_listener *listener, struct error *err)
{
    struct sockaddr_un address = address_of(true);
    *listener = (struct node_listener){listen_at(address), -1};
    if (listener->abstract < 0)
        return error_from_errno(err, "cannot listen at @%s", address.sun_path + 1);
    return 0;
}

void node_listener_close(struct node_listener *listener)
{
    struct sockaddr_un address = address_of(false);
    if (listener->in_file_system >= 0)
        unlink(address.sun_path);
    close_if_open(&listener->in_file_system);
    close_if_open(&listener->abstract);
}

static bool any_client_has_locked(void)
{
    struct flock lock = lock_of(F_WRLCK);
    int fd = open(DIRECTORY, O_RDONLY | O_CLOEXEC);
    bool is_locked = fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    close_if_open(&fd);
    return is_locked;
}

int node_listener_accept(struct node_listener *listener, bool *is_separate)
{
    struct pollfd wanted[] = {
        {.fd = listener->abstract, .events = POLLIN},
        {.fd = listener->in_file_system, .events = POLLIN},
    };
    int ready = timing_sleep(wanted, 2, LOOK_FOR_LOCK_AFTER);
    if (ready > 0) {
        *is_separate = !wanted[0].revents;
        int fd = accept4(wanted[*is_separate].fd, NULL, NULL, SOCK_CLOEXEC);
        if (fd < 0 || is_our_user(fd))
            return fd;
        close(fd);
    } else if (listener->in_file_system < 0 && any_client_has_locked()) {
        listener->in_file_system = listen_at(address_of(false));
    }
    errno = EAGAIN;
    return -1;
}

int node_client_open(struct node_client *client, struct error *err)
{
    *client = (struct node_client){socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), -1};
    return client->fd < 0 ? error_from_errno(err, "cannot create a socket") : 0;
}

void node_client_close(struct node_client *client)
{
    close_if_open(&client->lock);
    close_if_open(&client->fd);
}

static bool connect_to(int fd, struct sockaddr_un address)
{
    return connect(fd, (struct sockaddr *)&address, sizeof address) == 0;
}

/* If any of this fails, the abstract name may still work. */
static bool connect_through_file_system(struct node_client *client)
{
    struct flock lock = lock_of(F_RDLCK);
    if (client->lock < 0 && (client->lock = open(DIRECTORY, O_RDONLY | O_CLOEXEC)) >= 0)
        fcntl(client->lock, F_OFD_SETLK, &lock);
    return connect_to(client->fd, address_of(false));
}

int node_client_connect(struct node_client *client, int64_t waited, struct error *err)
{
    if (!connect_to(client->fd, address_of(true))) {
        if (errno != ECONNREFUSED && errno != EINTR)
            return error_from_errno(err, "cannot reach rank %d", job.local_peers[0]);
        if (waited < LOCK_AFTER || !connect_through_file_system(client))
            return 0;
    }
    close_if_open(&client->lock);
    struct sockaddr_un address = address_of(true);
    if (!is_our_user(client->fd))
        return error_set(err, "another user listens at @%s", address.sun_path + 1);
    return 1;
}
