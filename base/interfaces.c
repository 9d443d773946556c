#include "base/interfaces.h"

#include "base/socket.h"
#include "base/text.h"

#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if_arp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    SLOWEST_INFINIBAND = 8000 /* Mbit/s */
};

/* The order in which addresses are listed. */
enum address_class {
    ADDRESS_IPV4,
    ADDRESS_IPV6,
    ADDRESS_ON_LOOPBACK,
    ADDRESS_UNUSABLE,
};

static bool is_in_subnet(struct in6_addr host, struct bytes subnet)
{
    char *start = text_from_bytes(bytes_split(&subnet, '/'));
    struct in6_addr network;
    uint32_t bits;
    bool is_subnet = socket_parse_host(start, &network) && bytes_to_number(subnet, 32, &bits);
    free(start);
    if (!is_subnet || !IN6_IS_ADDR_V4MAPPED(&host) || !IN6_IS_ADDR_V4MAPPED(&network))
        return false;
    uint64_t difference = ntohl(host.s6_addr32[3] ^ network.s6_addr32[3]);
    return difference >> (32 - bits) == 0;
}

static bool is_listed(const char *list, const char *name, struct in6_addr host)
{
    for (struct bytes rest = bytes_of(list); rest.len > 0;) {
        struct bytes item = bytes_split(&rest, ',');
        if (bytes_equal(item, bytes_of(name)) || is_in_subnet(host, item))
            return true;
    }
    return false;
}

bool interfaces_name_one(const char *choice)
{
    return *choice && !text_after(choice, INTERFACES_ONLY) && !text_after(choice, INTERFACES_NOT);
}

static bool is_allowed(const char *choice, const char *name, struct in6_addr host)
{
    if (interfaces_name_one(choice))
        return text_equal(choice, name);
    const char *only = text_after(choice, INTERFACES_ONLY);
    if (only)
        return is_listed(only, name, host);
    const char *excluded = text_after(choice, INTERFACES_NOT);
    return !IN6_IS_ADDR_LOOPBACK(&host) && !is_in_subnet(host, bytes_of("127.0.0.0/8")) &&
           !(excluded && is_listed(excluded, name, host));
}

static enum address_class classify(const char *choice, const struct ifaddrs *entry)
{
    int family = entry->ifa_addr ? entry->ifa_addr->sa_family : AF_UNSPEC;
    if ((family != AF_INET && family != AF_INET6) || !(entry->ifa_flags & IFF_UP))
        return ADDRESS_UNUSABLE;
    struct in6_addr host = socket_host_of(entry->ifa_addr);
    /* A link-local address would need the other machine's name for the interface. */
    if (IN6_IS_ADDR_LINKLOCAL(&host) || !is_allowed(choice, entry->ifa_name, host))
        return ADDRESS_UNUSABLE;
    if (entry->ifa_flags & IFF_LOOPBACK)
        return ADDRESS_ON_LOOPBACK;
    return family == AF_INET ? ADDRESS_IPV4 : ADDRESS_IPV6;
}

int interfaces_list(const char *choice, struct interface_address *addresses, int max)
{
    struct ifaddrs *entries;
    if (getifaddrs(&entries) < 0)
        return -1;
    int count = 0;
    for (enum address_class wanted = ADDRESS_IPV4; wanted != ADDRESS_UNUSABLE; wanted++) {
        for (const struct ifaddrs *entry = entries; entry && count < max; entry = entry->ifa_next) {
            if (classify(choice, entry) != wanted)
                continue;
            struct interface_address *address = &addresses[count++];
            snprintf(address->name, sizeof address->name, "%s", entry->ifa_name);
            address->host = socket_host_of(entry->ifa_addr);
            address->mask = socket_host_of(entry->ifa_netmask);
        }
    }
    freeifaddrs(entries);
    return count;
}

bool interfaces_in_subnet(const struct interface_address *own, struct in6_addr host)
{
    for (size_t i = 0; i < sizeof host.s6_addr; i++)
        if ((host.s6_addr[i] ^ own->host.s6_addr[i]) & own->mask.s6_addr[i])
            return false;
    return true;
}

static bool ask_driver(int fd, struct ifreq request, void *command)
{
    request.ifr_data = command;
    return ioctl(fd, SIOCETHTOOL, &request) == 0;
}

static uint32_t ask_speed(int fd, struct ifreq request)
{
    /* A VPN's tun or tap device claims 10 Gbit/s, whatever it runs over. */
    struct ethtool_drvinfo driver = {.cmd = ETHTOOL_GDRVINFO};
    if (ask_driver(fd, request, &driver) && text_equal(driver.driver, "tun"))
        return 0;
    struct ethtool_cmd link = {.cmd = ETHTOOL_GSET};
    if (ask_driver(fd, request, &link)) {
        /* The kernel's ethtool_cmd_speed overflows an int when the speed is unknown. */
        uint32_t speed = (uint32_t)link.speed_hi << 16 | link.speed;
        if (speed != (uint32_t)SPEED_UNKNOWN)
            return speed;
    }
    /* Older kernels give no speed for IP over InfiniBand. */
    bool is_infiniband = ioctl(fd, SIOCGIFHWADDR, &request) == 0 &&
                         request.ifr_hwaddr.sa_family == ARPHRD_INFINIBAND;
    return is_infiniband ? SLOWEST_INFINIBAND : 0;
}

/* Not from /sys, which may show another network namespace. */
uint32_t interfaces_speed(const char *name)
{
    struct ifreq request = {0};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", name);
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return 0;
    uint32_t speed = ask_speed(fd, request);
    close(fd);
    return speed;
}
