#include "bootstrap/hosts/locality.h"

#include "bootstrap/hosts/host_name.h"

#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

const char *locality_own_name(struct locality *locality)
{
    if (!locality->own_name[0])
        gethostname(locality->own_name, sizeof locality->own_name - 1);
    return locality->own_name;
}

static bool same_address(const struct sockaddr *a, const struct sockaddr *b)
{
    if (!a || a->sa_family != b->sa_family)
        return false;
    if (a->sa_family == AF_INET)
        return ((const struct sockaddr_in *)a)->sin_addr.s_addr ==
               ((const struct sockaddr_in *)b)->sin_addr.s_addr;
    return IN6_ARE_ADDR_EQUAL(&((const struct sockaddr_in6 *)a)->sin6_addr,
                              &((const struct sockaddr_in6 *)b)->sin6_addr);
}

static bool is_own_address(struct locality *locality, const struct sockaddr *address)
{
    if (!locality->interfaces && getifaddrs(&locality->interfaces) < 0)
        return false;
    for (const struct ifaddrs *own = locality->interfaces; own; own = own->ifa_next) {
        if (same_address(own->ifa_addr, address))
            return true;
    }
    return false;
}

/* Debian gives a machine's own name 127.0.1.1, which no interface lists. */
static bool is_loopback(const struct sockaddr *address)
{
    const struct sockaddr_in *ipv4 = (const struct sockaddr_in *)address;
    return address->sa_family == AF_INET &&
           ntohl(ipv4->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static bool resolves_to_us(struct locality *locality, const char *name, int flags)
{
    struct addrinfo hints = {.ai_flags = flags, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found;
    if (getaddrinfo(name, NULL, &hints, &found) != 0)
        return false;
    bool ours = false;
    for (const struct addrinfo *one = found; one && !ours; one = one->ai_next)
        ours = is_own_address(locality, one->ai_addr) ||
               (!host_name_is_address(name) && is_loopback(one->ai_addr));
    freeaddrinfo(found);
    return ours;
}

static bool is_short_form(const char *name, const char *full_name)
{
    size_t label = strcspn(full_name, ".");
    return strlen(name) == label && strncasecmp(name, full_name, label) == 0;
}

bool locality_is_here(struct locality *locality, const char *name)
{
    const char *own = locality_own_name(locality);
    if (strcasecmp(name, "localhost") == 0 || strcasecmp(name, own) == 0 ||
        (locality->alias && strcasecmp(name, locality->alias) == 0))
        return true;
    if (host_name_is_address(name) || !host_name_same_label(name, own))
        return resolves_to_us(locality, name, AI_NUMERICHOST);
    return is_short_form(name, own) || resolves_to_us(locality, name, 0);
}

bool locality_confirm(struct locality *locality, const char *name)
{
    return is_short_form(locality_own_name(locality), name) || locality_is_here(locality, name) ||
           resolves_to_us(locality, name, 0);
}

void locality_free(struct locality *locality)
{
    if (locality->interfaces)
        freeifaddrs(locality->interfaces);
    locality->interfaces = NULL;
}
