#include "control/listener.h"

#include "base/interfaces.h"
#include "base/list.h"
#include "base/memory.h"
#include "base/socket.h"
#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define RETRY_SECONDS 0.2

enum {
    UNEXPECTED_MAX = 128, /* unfinished handshakes beyond those of the expected nodes */
    ADDRESSES_MAX = 16,
    ACCEPTS_PER_TURN = 32,
};

struct pending_handshake {
    struct list_link others;
    struct listener *listener;
    struct handshake *handshake;
};

struct listener {
    struct event_base *loop;
    const struct job_secret *secret;
    listener_callback *callback;
    void *arg;
    int fd;
    struct event *readable;
    struct event *retry;
    struct buffer address;
    struct list callers; /* oldest first */
    size_t caller_count;
    size_t expected;
};

static void drop(struct listener *listener, struct pending_handshake *caller)
{
    list_remove(&listener->callers, &caller->others);
    listener->caller_count--;
    handshake_destroy(caller->handshake);
    free(caller);
}

static void on_handshake(void *arg, struct handshake *handshake UNUSED,
                         struct connection *connection)
{
    struct listener *listener = ((struct pending_handshake *)arg)->listener;
    drop(listener, arg);
    if (!connection)
        return;
    listener->expected -= listener->expected > 0;
    listener->callback(listener->arg, connection);
}

/* Drops the oldest connection that has shown no knowledge of the secret, or else the oldest of all.
 * A node of the job then connects again. */
static void make_room(struct listener *listener)
{
    struct pending_handshake *oldest = NULL;
    LIST_EACH (caller, &listener->callers, struct pending_handshake, others) {
        if (handshake_awaits_hello(caller->handshake)) {
            oldest = caller;
            break;
        }
        oldest = oldest ? oldest : caller;
    }
    if (oldest)
        drop(listener, oldest);
}

static void add_caller(struct listener *listener, int fd)
{
    if (listener->caller_count >= listener->expected + UNEXPECTED_MAX)
        make_room(listener);
    struct pending_handshake *caller = memory_zeroed(1, sizeof *caller);
    caller->listener = listener;
    caller->handshake = handshake_create(listener->loop, fd, listener->secret,
                                         listener_address(listener), false, on_handshake, caller);
    list_append(&listener->callers, &caller->others);
    listener->caller_count++;
}

static void resume(void *arg)
{
    const struct listener *listener = arg;
    event_add(listener->readable, NULL);
}

static void on_readable(void *arg)
{
    struct listener *listener = arg;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        int fd = socket_accept(listener->fd);
        if (fd >= 0) {
            add_caller(listener, fd);
            continue;
        }
        if (errno != EMFILE && errno != ENFILE)
            return;
        if (listener->caller_count > 0) {
            make_room(listener);
        } else {
            event_del(listener->readable);
            loop_after(listener->retry, RETRY_SECONDS);
        }
        return;
    }
}

static int open_port(struct listener *listener, const struct listen_options *options,
                     struct error *err)
{
    struct port_range range = {0};
    if (options->ports && socket_parse_ports(options->ports, &range, err) < 0)
        return -1;
    const char *choice = options->interface ? options->interface : "";
    bool only_one = interfaces_name_one(choice);
    struct interface_address own[ADDRESSES_MAX];
    int count = interfaces_list(choice, own, only_one ? 1 : ADDRESSES_MAX);
    if (count <= 0 && *choice)
        return error_set(err, "there is no network interface %s with an address", choice);
    if (count <= 0) {
        own[0].host = HOST_LOOPBACK;
        count = 1;
    }

    uint16_t port;
    listener->fd = socket_listen(only_one ? own[0].host : in6addr_any, range, &port);
    if (listener->fd < 0 && range.lowest)
        return error_from_errno(err, "cannot listen on a port from %u to %u (MPIEXEC_PORT_RANGE)",
                                range.lowest, range.highest);
    if (listener->fd < 0)
        return error_from_errno(err, "cannot listen on a port");
    /* A node's first message is then there when we accept it, so no flood can come between. */
    socket_defer_accept(listener->fd);
    buffer_printf(&listener->address, "%u", port);
    for (int i = 0; i < count; i++)
        buffer_printf(&listener->address, ",%s", socket_host_text(own[i].host).text);
    return 0;
}

struct listener *listener_create(struct event_base *loop, const struct listen_options *options,
                                 const struct job_secret *secret, listener_callback *callback,
                                 void *arg, struct error *err)
{
    struct listener *listener = memory_zeroed(1, sizeof *listener);
    *listener = (struct listener){
        .loop = loop, .secret = secret, .callback = callback, .arg = arg, .fd = -1};
    if (open_port(listener, options, err) < 0) {
        listener_destroy(listener);
        return NULL;
    }
    listener->readable = loop_watch(loop, listener->fd, on_readable, listener);
    listener->retry = loop_timer(loop, resume, listener);
    return listener;
}

void listener_destroy(struct listener *listener)
{
    if (!listener)
        return;
    LIST_EACH (caller, &listener->callers, struct pending_handshake, others)
        drop(listener, caller);
    loop_forget(&listener->readable);
    loop_forget(&listener->retry);
    if (listener->fd >= 0)
        close(listener->fd);
    buffer_free(&listener->address);
    free(listener);
}

void listener_expect(struct listener *listener, size_t callers)
{
    listener->expected += callers;
}

const char *listener_address(const struct listener *listener)
{
    return listener->address.data;
}
