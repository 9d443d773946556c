/* socket: TCP sockets, with no event loop. They never block, close on exec, and send small writes
 * at once. A host is an IPv6 address, or an IPv4 address in its mapped form. A function that makes
 * a socket returns it, or -1 with errno set. */
#pragma once

#include "base/error.h"

#include <netinet/in.h>
#include <stdbool.h>

#define HOST_LOOPBACK ((struct in6_addr){.s6_addr = {[10] = 0xff, 0xff, 127, 0, 0, 1}})

/* ADDRESS is of the family AF_INET or AF_INET6. */
struct in6_addr socket_host_of(const struct sockaddr *address);

struct host_text {
    char text[INET6_ADDRSTRLEN];
};

/* Both deal in numbers, and never ask a name server. */
struct host_text socket_host_text(struct in6_addr host);
bool socket_parse_host(const char *text, struct in6_addr *host);

/* All zero: the kernel picks a port. */
struct port_range {
    uint32_t lowest;
    uint32_t highest;
};

/* "LOW:HIGH", "LOW-HIGH" or "LOW,HIGH". */
int socket_parse_ports(const char *text, struct port_range *range, struct error *err);

/* Listens on the first free port of RANGE, and stores that in *PORT. The host in6addr_any means
 * every address of both families. */
int socket_listen(struct in6_addr host, struct port_range range, uint16_t *port);

/* Only binds, to *PORT. If that is 0, the kernel picks one, which is stored there. */
int socket_bind(struct in6_addr host, uint16_t *port);

/* For a protocol in which the client speaks first: the kernel holds back a connection until it has
 * sent something, or has been silent for half a minute. */
void socket_defer_accept(int listener);

int socket_accept(int listener);

/* Only starts to connect. The socket becomes writable when that has succeeded or failed. It gets
 * the system's congestion control if CONGESTION_CONTROL is NULL or is refused. */
int socket_connect(struct in6_addr host, uint16_t port, const char *congestion_control);

/* Returns 0, or -1 with errno set. A listener passes it on to its connections. */
int socket_set_congestion_control(int fd, const char *name);

/* Makes a connection fail within minutes if the other machine vanishes. */
void socket_keep_alive(int fd);
