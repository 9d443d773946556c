#include "mpi/transport/tcp/address.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"
#include "mpi/util/cvars.h"
#include "mpi/util/readiness.h"
#include "process/descriptors.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <limits.h>
#include <net/if.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    HOSTS_MAX = 10,
    ONE_OF_SEVERAL_MS = 3000,
    DIGIT_BITS = 6,
};

/* The word is this in base 64, without the unused hosts. IPv4 addresses are mapped. */
struct card {
    struct token token;
    uint64_t network; /* the same for processes that share a loopback interface */
    uint16_t port;
    uint16_t check; /* so that a damaged word is not dialled */
    struct in6_addr hosts[HOSTS_MAX];
};

#define CARD_SIZE(host_count)                                                                      \
    (offsetof(struct card, hosts) + (host_count) * sizeof(struct in6_addr))

_Static_assert(CARD_SIZE(HOSTS_MAX) * CHAR_BIT / DIGIT_BITS + 1 < PEER_ADDRESS_SIZE, "a word fits");

/* None means anything to a shell or to PMI. */
static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz._";

/* Without a token or a port. */
static struct card own;
static struct in6_addr own_masks[HOSTS_MAX];
static size_t own_count;

static uint64_t identify_network(void)
{
    char boot[64] = "";
    int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, boot, sizeof boot - 1);
    if (fd >= 0)
        close(fd);
    struct stat namespace;
    if (length <= 0 || stat("/proc/self/ns/net", &namespace) < 0)
        return 0;
    return hash_add(hash_bytes(bytes_of(boot)), namespace.st_ino);
}

static struct in6_addr mapped(struct in_addr ipv4)
{
    struct in6_addr address = {.s6_addr = {[10] = 0xff, [11] = 0xff}};
    memcpy(&address.s6_addr[12], &ipv4, sizeof ipv4);
    return address;
}

static struct in6_addr host_of(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET)
        return mapped(((const struct sockaddr_in *)address)->sin_addr);
    return ((const struct sockaddr_in6 *)address)->sin6_addr;
}

static bool is_usable(const struct ifaddrs *entry, int family)
{
    if (!entry->ifa_addr || entry->ifa_addr->sa_family != family || !(entry->ifa_flags & IFF_UP))
        return false;
    struct in6_addr host = host_of(entry->ifa_addr);
    if (IN6_IS_ADDR_LINKLOCAL(&host))
        return false;
    if (*cvars.tcp_interface)
        return text_equal(entry->ifa_name, cvars.tcp_interface);
    return !(entry->ifa_flags & IFF_LOOPBACK);
}

static void add_hosts(const struct ifaddrs *entries, int family)
{
    for (const struct ifaddrs *entry = entries; entry; entry = entry->ifa_next) {
        if (own_count < HOSTS_MAX && is_usable(entry, family)) {
            own.hosts[own_count] = host_of(entry->ifa_addr);
            own_masks[own_count++] = host_of(entry->ifa_netmask);
        }
    }
}

static int find_own_hosts(struct error *err)
{
    struct ifaddrs *entries;
    if (getifaddrs(&entries) < 0)
        return error_from_errno(err, "cannot list the network interfaces");
    add_hosts(entries, AF_INET);
    add_hosts(entries, AF_INET6);
    freeifaddrs(entries);
    if (own_count == 0 && *cvars.tcp_interface)
        return error_set(err, "the interface %s has no address here", cvars.tcp_interface);
    return 0;
}

static int know_own_card(struct error *err)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static bool known;
    pthread_mutex_lock(&mutex);
    if (!known) {
        own.network = identify_network();
        known = find_own_hosts(err) == 0;
    }
    int result = known ? 0 : -1;
    pthread_mutex_unlock(&mutex);
    return result;
}

union socket_address {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
};

static int open_listener(uint16_t *port, struct error *err)
{
    int flags = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK;
    union socket_address address = {.ipv6 = {.sin6_family = AF_INET6}};
    int fd = descriptors_above_stdio(socket(AF_INET6, flags, 0));
    if (fd >= 0) {
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    } else {
        address.any.sa_family = AF_INET;
        fd = descriptors_above_stdio(socket(AF_INET, flags, 0));
    }
    socklen_t length = sizeof address;
    if (fd < 0 || bind(fd, &address.any, length) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, &address.any, &length) < 0) {
        error_from_errno(err, "cannot listen for TCP connections");
        if (fd >= 0)
            close(fd);
        return -1;
    }
    *port = address.ipv4.sin_port; /* which lies in the same place in both */
    return fd;
}

static uint16_t check_of(const struct card *card, size_t size)
{
    struct card plain = *card;
    plain.check = 0;
    return (uint16_t)hash_scramble(hash_bytes((struct bytes){(const char *)&plain, size}));
}

static void write_card(const struct card *card, size_t size, char word[PEER_ADDRESS_SIZE])
{
    const unsigned char *bytes = (const unsigned char *)card;
    for (size_t bit = 0; bit < size * CHAR_BIT; bit += DIGIT_BITS) {
        size_t i = bit / CHAR_BIT;
        unsigned pair = bytes[i] | (i + 1 < size ? bytes[i + 1] << CHAR_BIT : 0);
        *word++ = digits[(pair >> bit % CHAR_BIT) % (1 << DIGIT_BITS)];
    }
    *word = '\0';
}

int address_listen(struct token *token, char word[PEER_ADDRESS_SIZE], struct error *err)
{
    if (know_own_card(err) < 0)
        return -1;
    struct card card = own;
    if (getrandom(&card.token, sizeof card.token, 0) < 0)
        return error_from_errno(err, "cannot get random bytes");
    int fd = open_listener(&card.port, err);
    if (fd < 0)
        return -1;
    *token = card.token;
    card.check = check_of(&card, CARD_SIZE(own_count));
    write_card(&card, CARD_SIZE(own_count), word);
    return fd;
}

/* CARD is zeroed. Returns the number of hosts. */
static int read_card(const char *word, struct card *card, struct error *err)
{
    size_t length = strlen(word);
    size_t size = length * DIGIT_BITS / CHAR_BIT;
    bool valid =
        size >= CARD_SIZE(0) && size <= CARD_SIZE(HOSTS_MAX) && strspn(word, digits) == length;
    unsigned char *bytes = (unsigned char *)card;
    for (size_t bit = 0; valid && bit < size * CHAR_BIT; bit++) {
        size_t digit = strchr(digits, word[bit / DIGIT_BITS]) - digits;
        bytes[bit / CHAR_BIT] |= (digit >> bit % DIGIT_BITS & 1) << bit % CHAR_BIT;
    }
    if (!valid || card->check != check_of(card, size))
        return error_set(err, "the address is not one of this library's");
    return (int)((size - CARD_SIZE(0)) / sizeof card->hosts[0]);
}

static int connect_within(int fd, const union socket_address *address, int milliseconds)
{
    if (connect(fd, &address->any, sizeof *address) < 0 && errno != EINPROGRESS)
        return errno;
    if (!readiness_await(fd, POLLOUT, milliseconds))
        return ETIMEDOUT;
    int failure = 0;
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
    return failure;
}

static int dial_host(struct in6_addr host, uint16_t port, int milliseconds, struct error *err)
{
    union socket_address address = {.ipv6 = {AF_INET6, port, .sin6_addr = host}};
    const void *numbers = &host;
    if (IN6_IS_ADDR_V4MAPPED(&host)) {
        numbers = &host.s6_addr[12];
        address.any.sa_family = AF_INET;
        memcpy(&address.ipv4.sin_addr, numbers, sizeof address.ipv4.sin_addr);
    }
    int fd = descriptors_above_stdio(
        socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    int failure = fd < 0 ? errno : connect_within(fd, &address, milliseconds);
    if (!failure)
        return fd;
    if (fd >= 0)
        close(fd);
    char text[INET6_ADDRSTRLEN];
    inet_ntop(address.any.sa_family, numbers, text, sizeof text);
    return error_set(err, "%s port %d: %s", text, ntohs(port), strerror(failure));
}

enum nearness {
    SAME_SUBNET,
    ELSEWHERE,
    OUR_OWN
};

/* An address that we have too, as with a container bridge on every node, leads back here. */
static enum nearness nearness_of(const struct in6_addr *host)
{
    enum nearness nearness = ELSEWHERE;
    for (size_t i = 0; i < own_count; i++) {
        if (IN6_ARE_ADDR_EQUAL(host, &own.hosts[i]))
            return OUR_OWN;
        unsigned difference = 0;
        for (size_t b = 0; b < sizeof host->s6_addr; b++)
            difference |= (host->s6_addr[b] ^ own.hosts[i].s6_addr[b]) & own_masks[i].s6_addr[b];
        if (!difference)
            nearness = SAME_SUBNET;
    }
    return nearness;
}

/* Sets *SILENT if a host let the time pass, and so may only be busy. */
static int dial_each(const struct card *card, int count, int milliseconds, bool *silent,
                     struct error *err)
{
    for (enum nearness wanted = SAME_SUBNET; wanted != OUR_OWN; wanted++) {
        for (int i = 0; i < count; i++) {
            if (nearness_of(&card->hosts[i]) != wanted)
                continue;
            int64_t start = clock_nanoseconds();
            int fd = dial_host(card->hosts[i], card->port, milliseconds, err);
            if (fd >= 0)
                return fd;
            *silent |= clock_nanoseconds() - start >= milliseconds * MILLISECOND;
        }
    }
    return -1;
}

int address_dial(const char *word, int backoff_ms, struct token *token, struct error *err)
{
    struct card card = {0};
    int count = read_card(word, &card, err);
    if (count < 0 || know_own_card(err) < 0)
        return -1;
    *token = card.token;
    if (card.network && card.network == own.network)
        return dial_host(mapped((struct in_addr){htonl(INADDR_LOOPBACK)}), card.port, backoff_ms,
                         err);
    error_set(err, "it has no address that differs from this node's");
    bool silent = false;
    int fd = dial_each(&card, count, MIN(ONE_OF_SEVERAL_MS, backoff_ms), &silent, err);
    return fd < 0 && silent ? dial_each(&card, count, backoff_ms, &silent, err) : fd;
}
