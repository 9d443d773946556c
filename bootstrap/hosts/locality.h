/* locality: whether a host name means the machine that we run on. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* Starts zeroed. */
struct locality {
    char own_name[HOST_NAME_MAX + 1];
    const char *alias; /* another name that the user gave it, or NULL */
    struct ifaddrs *interfaces;
};

const char *locality_own_name(struct locality *locality);

/* Asks a name service only about a name that is ours but for its domain or its network. */
bool locality_is_here(struct locality *locality, const char *name);

/* The same for a name that ought to be ours. It asks a name service only if that looks wrong. */
bool locality_confirm(struct locality *locality, const char *name);
void locality_free(struct locality *locality);
