/* interfaces: which network interfaces a choice such as that of -iface allows. A choice is empty
 * for all but the loopback, the name of one, or "only:" or "not:" and a list of names and of IPv4
 * subnets, as in "not:docker0,10.1.0.0/16". */
#pragma once

#include <ifaddrs.h>
#include <stdbool.h>

#define INTERFACES_ONLY "only:"
#define INTERFACES_NOT "not:"

bool interfaces_name_one(const char *choice);

/* ENTRY has an address. */
bool interfaces_allow(const char *choice, const struct ifaddrs *entry);
