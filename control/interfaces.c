#include "control/interfaces.h"

#include "base/text.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>

static bool is_in_subnet(const struct sockaddr *address, struct bytes subnet)
{
    char *start = text_from_bytes(bytes_split(&subnet, '/'));
    struct in_addr network;
    uint32_t bits;
    bool is_subnet = inet_pton(AF_INET, start, &network) == 1 && bytes_to_number(subnet, 32, &bits);
    free(start);
    if (!is_subnet || address->sa_family != AF_INET)
        return false;
    struct sockaddr_in own;
    memcpy(&own, address, sizeof own);
    uint64_t difference = ntohl(own.sin_addr.s_addr ^ network.s_addr);
    return difference >> (32 - bits) == 0;
}

static bool is_listed(const char *list, const struct ifaddrs *entry)
{
    for (struct bytes rest = bytes_of(list); rest.len > 0;) {
        struct bytes item = bytes_split(&rest, ',');
        if (bytes_equal(item, bytes_of(entry->ifa_name)) || is_in_subnet(entry->ifa_addr, item))
            return true;
    }
    return false;
}

bool interfaces_name_one(const char *choice)
{
    return *choice && !text_after(choice, INTERFACES_ONLY) && !text_after(choice, INTERFACES_NOT);
}

bool interfaces_allow(const char *choice, const struct ifaddrs *entry)
{
    if (interfaces_name_one(choice))
        return text_equal(choice, entry->ifa_name);
    const char *only = text_after(choice, INTERFACES_ONLY);
    if (only)
        return is_listed(only, entry);
    const char *excluded = text_after(choice, INTERFACES_NOT);
    return !(entry->ifa_flags & IFF_LOOPBACK) && !(excluded && is_listed(excluded, entry));
}
