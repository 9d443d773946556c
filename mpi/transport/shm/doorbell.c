#include "mpi/transport/shm/doorbell.h"

#include "mpi/object/errors.h"
#include "process/descriptors.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* The kernel chooses an abstract name of this length: a NUL and five digits. */
enum {
    NAME_LENGTH = 6
};

static atomic_int sender = -1;
static void (*redirection)(uint64_t name);

static int adopted[DOORBELL_SOCKETS];
static int adopted_count;
static atomic_int adopted_used;

int doorbell_new_socket(void)
{
    return descriptors_above_stdio(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

void doorbell_adopt_sockets(const int *fds, int count)
{
    for (; adopted_count < count; adopted_count++)
        adopted[adopted_count] = descriptors_above_stdio(fds[adopted_count]);
    if (count > 0)
        sender = adopted[0];
}

static int take_socket(void)
{
    if (adopted_count == 0)
        return doorbell_new_socket();
    int index = adopted_used < adopted_count ? adopted_used++ : adopted_count;
    return index < adopted_count ? adopted[index] : -1;
}

static bool create_doorbell(struct doorbell *doorbell)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t length = sizeof address;
    doorbell->fd = take_socket();
    if (doorbell->fd < 0)
        return false;
    if (bind(doorbell->fd, (struct sockaddr *)&address, sizeof address.sun_family) < 0 ||
        getsockname(doorbell->fd, (struct sockaddr *)&address, &length) < 0)
        error_fatal("cannot name a socket: %s", strerror(errno));
    memcpy(&doorbell->name, address.sun_path, NAME_LENGTH);
    return true;
}

bool doorbell_arm(struct doorbell *doorbell, struct mailbox *mailbox)
{
    if (!doorbell->name && !create_doorbell(doorbell))
        return false;
    return !atomic_load(&mailbox->doorbell) && !atomic_exchange(&mailbox->doorbell, doorbell->name);
}

void doorbell_drain(const struct doorbell *doorbell)
{
    char byte;
    recv(doorbell->fd, &byte, sizeof byte, 0);
}

/* -1 for as long as the process is out of descriptors. */
static int get_sender(void)
{
    int none = -1;
    int fd = sender < 0 ? doorbell_new_socket() : -1;
    if (fd >= 0 && !atomic_compare_exchange_strong(&sender, &none, fd))
        close(fd);
    return sender;
}

void doorbell_redirect(void (*ring)(uint64_t name))
{
    redirection = ring;
}

/* If this fails, the sleeper's time limit wakes it. */
void doorbell_ring_now(struct mailbox *mailbox)
{
    uint64_t name = atomic_exchange(&mailbox->doorbell, 0);
    if (!name)
        return;
    if (redirection) {
        redirection(name);
        return;
    }
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path, &name, NAME_LENGTH);
    sendto(get_sender(), "", 1, MSG_NOSIGNAL, (struct sockaddr *)&address,
           offsetof(struct sockaddr_un, sun_path) + NAME_LENGTH);
}
