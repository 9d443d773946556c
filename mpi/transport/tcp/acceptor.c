#include "mpi/transport/tcp/acceptor.h"

#include "base/memory.h"
#include "mpi/object/errors.h"
#include "mpi/transport/tcp/congestion_control.h"
#include "mpi/transport/transport.h"
#include "mpi/util/cvars.h"
#include "mpi/util/thread_idle.h"
#include "mpi/util/timing.h"
#include "process/descriptors.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#define SHORTAGE_NAP (10 * MILLISECOND)

struct vci_queue {
    struct list connections;
    int wakeup; /* an eventfd, or 0 while the VCI is not attached */
};

/* Guards the listener, and all that follows. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct token_listener *listener;
static struct vci_queue queues[VCIS_MAX];
static int64_t shortage_start;
static int64_t shortage_last_seen; /* 0 if there is none */

/* A shortage can pass, since two ranks that dial each other have two sockets only for a moment. */
static void note_descriptor(int fd)
{
    if (fd >= 0) {
        /* A new descriptor has the lowest free number, so that many are in use. */
        descriptors_make_room((size_t)fd + 1);
        shortage_last_seen = 0;
        return;
    }
    int64_t now = timing_now();
    if (!shortage_last_seen || now - shortage_last_seen > SECOND)
        shortage_start = now;
    shortage_last_seen = now;
    if (now - shortage_start > cvars.tcp_connect_timeout * SECOND)
        error_fatal(TOO_MANY_CONNECTIONS);
}

void acceptor_note_descriptor(int fd)
{
    pthread_mutex_lock(&mutex);
    note_descriptor(fd);
    pthread_mutex_unlock(&mutex);
}

/* Under the mutex. Returns false if descriptors have run out. */
static bool accept_all(void)
{
    struct hello hello;
    int fd;
    while ((fd = token_listener_admit(listener, &hello)) >= 0) {
        note_descriptor(fd);
        struct accepted_connection *accepted = memory_zeroed(1, sizeof *accepted);
        *accepted = (struct accepted_connection){.fd = fd, .hello = hello};
        struct vci_queue *queue = &queues[(unsigned)hello.server_vci % VCIS_MAX];
        if (queue->wakeup && !queue->connections.first)
            eventfd_write(queue->wakeup, 1);
        list_append(&queue->connections, &accepted->link);
    }
    if (fd == LISTENER_NO_DESCRIPTOR)
        note_descriptor(-1);
    return fd != LISTENER_NO_DESCRIPTOR;
}

static void *accept_in_background(void *unused UNUSED)
{
    thread_idle_exempt_self(true);
    for (;;) {
        struct pollfd wanted = {.fd = token_listener_descriptor(listener), .events = POLLIN};
        timing_sleep(&wanted, 1, TIMING_FOREVER);
        pthread_mutex_lock(&mutex);
        bool has_descriptors = accept_all();
        pthread_mutex_unlock(&mutex);
        if (!has_descriptors)
            timing_sleep(NULL, 0, SHORTAGE_NAP);
    }
    return NULL;
}

/* A listener whose backlog is full drops new connections in silence, just as a firewall does. So if
 * the job's ranks could fill ours while we compute, a thread keeps it empty. */
static int guard_backlog(struct error *err)
{
    if (2 * (job.self.size - job.local_size) <= token_listener_backlog(listener))
        return 0;
    pthread_t thread;
    errno = threads_create(&thread, accept_in_background, NULL);
    if (errno)
        return error_from_errno(err, "cannot start a thread to accept connections");
    pthread_detach(thread);
    return 0;
}

const char *acceptor_open(struct error *err)
{
    static char address[PEER_ADDRESS_SIZE];
    listener = token_listener_open(address, err);
    if (!listener || congestion_control_choose(token_listener_socket(listener), err) < 0)
        return NULL;
    return guard_backlog(err) == 0 ? address : NULL;
}

void acceptor_attach(int vci_index, int epoll)
{
    /* It starts readable, since connections may have come before the VCI was made. */
    int wakeup = descriptors_above_stdio(eventfd(1, EFD_CLOEXEC | EFD_NONBLOCK));
    struct epoll_event event = {.events = EPOLLIN};
    if (wakeup < 0 || epoll_ctl(epoll, EPOLL_CTL_ADD, wakeup, &event) < 0 ||
        epoll_ctl(epoll, EPOLL_CTL_ADD, token_listener_descriptor(listener), &event) < 0)
        error_fatal("cannot watch sockets: %s", strerror(errno));
    pthread_mutex_lock(&mutex);
    queues[vci_index].wakeup = wakeup;
    pthread_mutex_unlock(&mutex);
}

bool acceptor_take_all(int vci_index, struct list *taken)
{
    struct vci_queue *queue = &queues[vci_index];
    pthread_mutex_lock(&mutex);
    bool is_complete = accept_all();
    eventfd_t count;
    eventfd_read(queue->wakeup, &count);
    *taken = queue->connections;
    queue->connections = (struct list){0};
    pthread_mutex_unlock(&mutex);
    return is_complete;
}

int acceptor_take_from(int vci_index, int peer, int peer_vci)
{
    struct peer_name name = peer_name_of(peer);
    struct list *connections = &queues[vci_index].connections;
    int fd = -1;
    pthread_mutex_lock(&mutex);
    accept_all();
    for (struct list_link *link = connections->first; link; link = link->next) {
        struct accepted_connection *accepted = CONTAINER_OF(link, struct accepted_connection, link);
        const struct hello *hello = &accepted->hello;
        if (hello->client_vci == peer_vci && memcmp(&hello->client, &name, sizeof name) == 0) {
            fd = accepted->fd;
            list_remove(connections, link);
            free(accepted);
            break;
        }
    }
    pthread_mutex_unlock(&mutex);
    return fd;
}
