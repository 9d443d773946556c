#include "hydra_proxy/ranks/ml_server.h"

#include "base/interfaces.h"
#include "base/text.h"
#include "hydra_proxy/node/environment.h"

#include <string.h>
#include <unistd.h>

enum {
    ADDRESSES_MAX = 64
};

/* How well an address of rank 0's node suits another node. */
enum address_fit {
    FIT_NONE,
    FIT_OWN, /* it is the same machine, or both have it, as they may for a bridge of Docker's */
    FIT_ROUTED,
    FIT_SAME_SUBNET,
};

/* The port that the user has set for FRAMEWORK, or NULL. *NAME is the variable that has it. */
static const char *given_port(const struct environment *env, enum ml_framework framework,
                              const char **name)
{
    *name = "JAX_COORDINATOR_ADDRESS";
    const char *address = environment_get(env, *name);
    if (framework == ML_JAX && address && strchr(address, ':'))
        return strrchr(address, ':') + 1;
    *name = framework == ML_JAX ? "JAX_COORDINATOR_PORT" : "MASTER_PORT";
    const char *port = environment_get(env, *name);
    return port && *port ? port : NULL;
}

static int reserve_given(struct port_reservation *reservation, const char *name, const char *text,
                         struct error *err)
{
    uint32_t port;
    if (!text_to_number(text, UINT16_MAX, &port) || port == 0)
        return error_set(err, "%s: '%s' is not a port", name, text_excerpt(bytes_of(text)).text);
    if (port_reservation_make(reservation, (struct port_range){port, port}) == 0)
        return 0;
    error_from_errno(err, "cannot use port %u", port);
    return error_advise(err, "unset %s, and the job gets a free one", name);
}

static int reserve_any(struct port_reservation *reservation, const char *ports, struct error *err)
{
    struct port_range range = {0};
    if (ports && socket_parse_ports(ports, &range, err) < 0)
        return -1;
    if (port_reservation_make(reservation, range) == 0)
        return 0;
    if (ports)
        return error_from_errno(err, "cannot reserve a port of %s (--port-range)", ports);
    return error_from_errno(err, "cannot reserve a port");
}

/* Those that the user has set come first, since they may lie in the range. A script uses one
 * framework as a rule, so both may have been given the same. */
static int reserve_ports(struct ml_server *server, const struct environment *env, const char *range,
                         uint32_t ports[ML_FRAMEWORK_COUNT], struct error *err)
{
    const char *earlier = "";
    for (enum ml_framework i = 0; i < ML_FRAMEWORK_COUNT; i++) {
        const char *name;
        const char *given = given_port(env, i, &name);
        if (!given)
            continue;
        if (!text_equal(given, earlier) &&
            reserve_given(&server->reservations[i], name, given, err) < 0)
            return -1;
        text_to_number(given, UINT16_MAX, &ports[i]);
        earlier = given;
    }
    for (enum ml_framework i = 0; i < ML_FRAMEWORK_COUNT; i++) {
        if (ports[i])
            continue;
        if (reserve_any(&server->reservations[i], range, err) < 0)
            return -1;
        ports[i] = server->reservations[i].port;
    }
    return 0;
}

static int list_addresses(const char *choice, struct buffer *list, struct error *err)
{
    struct interface_address own[ADDRESSES_MAX];
    int count = interfaces_list(choice ? choice : "", own, ADDRESSES_MAX);
    if (count <= 0 && choice)
        return error_set(err, "there is no network interface %s with an address", choice);
    if (count <= 0) {
        own[0].host = HOST_LOOPBACK;
        count = 1;
    }
    for (int i = 0; i < count; i++)
        buffer_append(list, (struct bytes){(const char *)&own[i].host, sizeof own[i].host});
    return 0;
}

int ml_server_reserve(struct ml_server *server, struct node *node, const struct job_spec *spec,
                      struct error *err)
{
    struct environment env = {0};
    environment_compose(&env, spec, &spec->apps[0], environ, node->other_user);
    struct message message = {.type = MESSAGE_ML_SERVER_CHOSEN};
    struct buffer addresses = {0};
    int result = reserve_ports(server, &env, spec->ml.ports, message.ml_server.ports, err);
    if (result == 0)
        result = list_addresses(spec->ml.interface, &addresses, err);
    message.ml_server.addresses = buffer_bytes(&addresses);
    if (result == 0)
        channel_send(&node->parent, &message);
    buffer_free(&addresses);
    environment_free(&env);
    return result < 0 ? error_prefix(err, "--ml-env") : 0;
}

static enum address_fit fit_of(struct in6_addr host, const struct interface_address *own, int count)
{
    struct in6_addr loopback = HOST_LOOPBACK;
    if (IN6_ARE_ADDR_EQUAL(&host, &loopback) || IN6_IS_ADDR_LOOPBACK(&host))
        return FIT_OWN;
    enum address_fit fit = FIT_ROUTED;
    for (int i = 0; i < count; i++) {
        if (IN6_ARE_ADDR_EQUAL(&own[i].host, &host))
            return FIT_OWN;
        if (interfaces_in_subnet(&own[i], host))
            fit = FIT_SAME_SUBNET;
    }
    return fit;
}

/* An address needs no name server, and the node may have been listed as localhost or under an
 * alias that only ssh knows. */
int ml_server_learn(struct ml_server *server, const struct message *message, struct error *err)
{
    struct bytes addresses = message->ml_server.addresses;
    struct in6_addr host;
    if (addresses.len == 0 || addresses.len % sizeof host != 0)
        return error_set(err, "a malformed 'ml server' message");
    struct interface_address own[ADDRESSES_MAX];
    int count = interfaces_list("", own, ADDRESSES_MAX);
    enum address_fit best = FIT_NONE;
    for (; addresses.len > 0; addresses = bytes_after(addresses, sizeof host)) {
        memcpy(&host, addresses.data, sizeof host);
        enum address_fit fit = fit_of(host, own, count);
        if (fit > best) {
            best = fit;
            server->host = socket_host_text(host);
        }
    }
    for (enum ml_framework i = 0; i < ML_FRAMEWORK_COUNT; i++)
        server->ports[i] = (uint16_t)message->ml_server.ports[i];
    server->is_elsewhere = best != FIT_OWN;
    server->is_known = true;
    return 0;
}

void ml_server_free(struct ml_server *server)
{
    for (enum ml_framework i = 0; i < ML_FRAMEWORK_COUNT; i++)
        port_reservation_free(&server->reservations[i]);
}
