/* interfaces: the addresses at which other machines may reach this one.
 *
 * A choice, such as that of -iface, narrows them down. It is empty for all but 127.0.0.1 and ::1,
 * the name of one interface, or "only:" or "not:" and a list of names and of IPv4 subnets, as in
 * "not:docker0,10.1.0.0/16". */
#pragma once

#include <net/if.h>
#include <netinet/in.h>
#include <stdbool.h>

#define INTERFACES_ONLY "only:"
#define INTERFACES_NOT "not:"

/* IPv4 addresses are mapped, as in socket.h. */
struct interface_address {
    char name[IF_NAMESIZE];
    struct in6_addr host;
    struct in6_addr mask;
};

bool interfaces_name_one(const char *choice);

/* Stores up to MAX addresses: IPv4, then IPv6, then those on the loopback interface, where a routed
 * network may keep a node's only address. Returns how many, or -1 with errno set. */
int interfaces_list(const char *choice, struct interface_address *addresses, int max);

bool interfaces_in_subnet(const struct interface_address *own, struct in6_addr host);

/* In Mbit/s, or 0 if that is unknown. It asks the driver, which can take milliseconds. */
uint32_t interfaces_speed(const char *name);
