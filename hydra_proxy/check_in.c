#include "hydra_proxy/check_in.h"

#include "base/text.h"
#include "bootstrap/hosts/locality.h"
#include "control/channel.h"
#include "control/dialer.h"
#include "control/listener.h"

#include <stdlib.h>

#define DEFAULT_SECONDS 60

struct check_in_wait {
    struct event_base *loop;
    const struct proxy_args *proxy_args;
    const char *name;
    struct locality locality;
    struct listener *listener;
    struct connection *to_mpiexec;
    struct connection *from_proxy; /* the last that connected */
    struct connection **parent;    /* one of the two */
    struct error *err;
};

static void adopt_if_it_spoke(struct check_in_wait *wait, struct connection **connection)
{
    if (!wait->parent && connection_input(*connection).len > 0) {
        wait->parent = connection;
        event_base_loopbreak(wait->loop);
    }
}

static void on_mpiexec(void *arg)
{
    struct check_in_wait *wait = arg;
    adopt_if_it_spoke(wait, &wait->to_mpiexec);
    if (!wait->parent && connection_ended(wait->to_mpiexec)) {
        error_set(wait->err, "%s", "");
        event_base_loopbreak(wait->loop);
    }
}

static void on_proxy(void *arg)
{
    struct check_in_wait *wait = arg;
    adopt_if_it_spoke(wait, &wait->from_proxy);
}

static void on_accepted(void *arg, struct connection *connection)
{
    struct check_in_wait *wait = arg;
    connection_destroy(wait->from_proxy);
    wait->from_proxy = connection;
    connection_adopt(connection, on_proxy, wait);
}

static void on_dialled(void *arg, struct connection *connection)
{
    struct check_in_wait *wait = arg;
    if (!connection) {
        error_set(wait->err, "no mpiexec with our secret answers at %s", wait->proxy_args->address);
        error_advise(wait->err, "see -iface and MPIEXEC_PORT_RANGE");
        event_base_loopbreak(wait->loop);
        return;
    }
    wait->to_mpiexec = connection;
    connection_adopt(connection, on_mpiexec, wait);
    channel_greet(connection);
    struct message message = {.type = MESSAGE_CHECK_IN};
    message.check_in.name = wait->name;
    message.check_in.address = wait->listener ? listener_address(wait->listener) : "";
    bool is_misplaced = wait->proxy_args->name && !locality_confirm(&wait->locality, wait->name);
    message.check_in.wrong_machine = is_misplaced ? locality_own_name(&wait->locality) : "";
    channel_send(&(struct channel){.connection = connection}, &message);
}

/* Once we have checked in, mpiexec enforces the time limit, and TCP tells us if it dies. */
static void on_deadline(void *arg)
{
    const struct check_in_wait *wait = arg;
    if (wait->to_mpiexec) {
        connection_keep_alive(wait->to_mpiexec);
        return;
    }
    error_set(wait->err, "cannot reach mpiexec at %s", wait->proxy_args->address);
    error_advise(wait->err, "see -iface and MPIEXEC_PORT_RANGE");
    event_base_loopbreak(wait->loop);
}

/* Without a listener we can still be mpiexec's own child, so a failure is not fatal. */
static struct listener *try_to_listen(struct check_in_wait *wait, const struct job_secret *secret)
{
    const struct proxy_args *proxy_args = wait->proxy_args;
    struct listen_options options = {proxy_args->interface, proxy_args->ports};
    struct error ignored;
    return listener_create(wait->loop, &options, secret, on_accepted, wait, &ignored);
}

struct connection *check_in(struct event_base *loop, const struct proxy_args *proxy_args,
                            const struct job_secret *secret, struct error *err)
{
    struct check_in_wait wait = {.loop = loop, .proxy_args = proxy_args, .err = err};
    wait.name = proxy_args->name ? proxy_args->name : getenv("SLURMD_NODENAME");
    if (!wait.name) {
        error_set(err, "SLURMD_NODENAME is not set, so we cannot tell which node this is");
        return NULL;
    }
    uint32_t seconds;
    if (!text_to_number(proxy_args->seconds, UINT32_MAX, &seconds))
        seconds = DEFAULT_SECONDS;
    struct event *deadline = loop_timer(loop, on_deadline, &wait);
    loop_after(deadline, seconds);
    wait.listener = try_to_listen(&wait, secret);
    struct dialer *dialer = dialer_create(loop, proxy_args->address, secret, on_dialled, &wait);

    event_base_dispatch(loop);

    struct connection *parent = wait.parent ? *wait.parent : NULL;
    if (wait.parent)
        *wait.parent = NULL;
    connection_destroy(wait.to_mpiexec);
    connection_destroy(wait.from_proxy);
    dialer_destroy(dialer);
    listener_destroy(wait.listener);
    locality_free(&wait.locality);
    loop_forget(&deadline);
    return parent;
}
