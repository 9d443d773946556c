#include "mpi/transport/socket/address.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/interfaces.h"
#include "base/memory.h"
#include "base/table.h"
#include "base/text.h"
#include "mpi/util/cvars.h"
#include "process/procfs.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    DIGIT_BITS = 6,
};

/* The word is this in base 64, without the unused hosts. IPv4 addresses are mapped. */
struct published_address {
    struct token token;
    uint64_t network; /* the same for processes that share a loopback interface */
    uint16_t port;
    uint16_t check; /* so that a damaged word is not dialled */
    struct in6_addr hosts[DIAL_HOSTS_MAX];
};

#define PUBLISHED_SIZE(host_count)                                                                 \
    (offsetof(struct published_address, hosts) + (host_count) * sizeof(struct in6_addr))

_Static_assert(PUBLISHED_SIZE(DIAL_HOSTS_MAX) * CHAR_BIT / DIGIT_BITS + 1 < PEER_ADDRESS_SIZE,
               "a word fits");

/* None means anything to a shell or to PMI. */
static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz._";

/* How much we prefer one of a peer's hosts. */
enum {
    PREFERENCE_NONE, /* it is ours too, as a container bridge's is, and so leads back here */
    PREFERENCE_ROUTED,
    PREFERENCE_SAME_SUBNET, /* plus the speed of the link */
};

#define PREFERENCE_HAS_WORKED INT64_MAX

/* Guards the loading of `own`, its speeds, and `working_hosts`. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static struct {
    bool is_loaded;
    uint64_t network;
    struct port_range ports;
    int count;
    struct interface_address addresses[DIAL_HOSTS_MAX];
    int64_t preferences[DIAL_HOSTS_MAX]; /* for hosts in each subnet; 0 until one is needed */
} own;

/* By node, the host to which we last connected. */
static struct table working_hosts;

static uint64_t identify_network(void)
{
    struct buffer boot = procfs_read("/proc/sys/kernel/random/boot_id");
    struct stat namespace;
    bool is_known = boot.len > 0 && stat("/proc/self/ns/net", &namespace) == 0;
    uint64_t network = is_known ? hash_add(hash_bytes(buffer_bytes(&boot)), namespace.st_ino) : 0;
    buffer_free(&boot);
    return network;
}

/* Under another launcher, MPICH's variables may be all that gives the range. */
static int load_port_range(struct error *err)
{
    static const char *const others[] = {"MPIR_CVAR_CH3_PORT_RANGE", "MPIR_CVAR_PORT_RANGE",
                                         "MPICH_PORT_RANGE"};
    const char *text = cvars.tcp_port_range;
    for (size_t i = 0; i < COUNT_OF(others) && !(text && *text); i++)
        text = getenv(others[i]);
    return text && *text ? socket_parse_ports(text, &own.ports, err) : 0;
}

static int load_own(struct error *err)
{
    own.network = identify_network();
    own.count = interfaces_list(cvars.tcp_interface, own.addresses, DIAL_HOSTS_MAX);
    if (own.count < 0)
        return error_from_errno(err, "cannot list the network interfaces");
    if (own.count == 0 && *cvars.tcp_interface)
        return error_set(err, "the interface %s has no address here", cvars.tcp_interface);
    return load_port_range(err);
}

static int load_own_once(struct error *err)
{
    pthread_mutex_lock(&mutex);
    if (!own.is_loaded)
        own.is_loaded = load_own(err) == 0;
    int result = own.is_loaded ? 0 : -1;
    pthread_mutex_unlock(&mutex);
    return result;
}

static uint16_t check_of(const struct published_address *published, size_t size)
{
    struct published_address plain = *published;
    plain.check = 0;
    return (uint16_t)hash_scramble(hash_bytes((struct bytes){(const char *)&plain, size}));
}

static void encode(const struct published_address *published, size_t size,
                   char word[PEER_ADDRESS_SIZE])
{
    const unsigned char *bytes = (const unsigned char *)published;
    for (size_t bit = 0; bit < size * CHAR_BIT; bit += DIGIT_BITS) {
        size_t i = bit / CHAR_BIT;
        unsigned pair = bytes[i] | (i + 1 < size ? bytes[i + 1] << CHAR_BIT : 0);
        *word++ = digits[(pair >> bit % CHAR_BIT) % (1 << DIGIT_BITS)];
    }
    *word = '\0';
}

int address_listen(struct token *token, char word[PEER_ADDRESS_SIZE], struct error *err)
{
    if (load_own_once(err) < 0)
        return -1;
    struct published_address published = {.network = own.network};
    for (int i = 0; i < own.count; i++)
        published.hosts[i] = own.addresses[i].host;
    if (getrandom(&published.token, sizeof published.token, 0) < 0)
        return error_from_errno(err, "cannot get random bytes");
    int fd = socket_listen(in6addr_any, own.ports, &published.port);
    if (fd < 0 && own.ports.lowest) {
        error_from_errno(err, "cannot listen on a port from %u to %u", own.ports.lowest,
                         own.ports.highest);
        return error_advise(err, "each rank of a node needs one");
    }
    if (fd < 0)
        return error_from_errno(err, "cannot listen for TCP connections");
    *token = published.token;
    published.check = check_of(&published, PUBLISHED_SIZE(own.count));
    encode(&published, PUBLISHED_SIZE(own.count), word);
    return fd;
}

/* PUBLISHED is zeroed. Returns the number of hosts. */
static int decode(const char *word, struct published_address *published, struct error *err)
{
    size_t length = strlen(word);
    size_t size = length * DIGIT_BITS / CHAR_BIT;
    bool valid = size >= PUBLISHED_SIZE(0) && size <= PUBLISHED_SIZE(DIAL_HOSTS_MAX) &&
                 strspn(word, digits) == length;
    unsigned char *bytes = (unsigned char *)published;
    for (size_t bit = 0; valid && bit < size * CHAR_BIT; bit++) {
        size_t digit = strchr(digits, word[bit / DIGIT_BITS]) - digits;
        bytes[bit / CHAR_BIT] |= (digit >> bit % DIGIT_BITS & 1) << bit % CHAR_BIT;
    }
    if (!valid || published->check != check_of(published, size))
        return error_set(err, "the address is not one of this library's");
    return (int)((size - PUBLISHED_SIZE(0)) / sizeof published->hosts[0]);
}

/* Under the mutex. Speeds are asked for only here, so that start-up does not pay for them. */
static int64_t preference_for(const struct in6_addr *host, const struct in6_addr *working)
{
    if (working && IN6_ARE_ADDR_EQUAL(host, working))
        return PREFERENCE_HAS_WORKED;
    int64_t preference = PREFERENCE_ROUTED;
    for (int i = 0; i < own.count; i++) {
        const struct interface_address *address = &own.addresses[i];
        if (IN6_ARE_ADDR_EQUAL(host, &address->host))
            return PREFERENCE_NONE;
        if (!interfaces_in_subnet(address, *host))
            continue;
        if (!own.preferences[i])
            own.preferences[i] = PREFERENCE_SAME_SUBNET + (int64_t)interfaces_speed(address->name);
        preference = MAX(preference, own.preferences[i]);
    }
    return preference;
}

/* Hosts that are equally good keep the peer's order. */
static void order_hosts(struct address_dial *result, const struct in6_addr *hosts, int count)
{
    int64_t preferences[DIAL_HOSTS_MAX] = {0};
    pthread_mutex_lock(&mutex);
    const struct in6_addr *working = table_get(&working_hosts, KEY_OF(result->node));
    for (int i = 0; i < count; i++)
        preferences[i] = preference_for(&hosts[i], working);
    pthread_mutex_unlock(&mutex);
    for (;;) {
        int best = 0;
        for (int i = 1; i < count; i++)
            if (preferences[i] > preferences[best])
                best = i;
        if (preferences[best] == PREFERENCE_NONE)
            return;
        preferences[best] = PREFERENCE_NONE;
        result->dial.hosts[result->dial.host_count++] = hosts[best];
    }
}

int address_prepare_dial(const char *word, struct address_dial *result, struct error *err)
{
    struct published_address published = {0};
    int count = decode(word, &published, err);
    if (count < 0 || load_own_once(err) < 0)
        return -1;
    *result = (struct address_dial){
        .dial = {.port = published.port,
                 .timeout = cvars.tcp_connect_timeout * SECOND,
                 .epoll = -1},
        .token = published.token,
        .node = hash_bytes(KEY_OF(published.hosts)),
    };
    if (published.network && published.network == own.network)
        result->dial.hosts[result->dial.host_count++] = HOST_LOOPBACK;
    else
        order_hosts(result, published.hosts, count);
    if (result->dial.host_count == 0)
        return error_set(err, "it has no address that differs from this node's");
    return 0;
}

int address_take_connection(struct address_dial *dial)
{
    if (dial->dial.host_count > 1) {
        struct in6_addr *host = memory_zeroed(1, sizeof *host);
        *host = dial->dial.hosts[dial->dial.winner];
        pthread_mutex_lock(&mutex);
        free(table_put(&working_hosts, KEY_OF(dial->node), host));
        pthread_mutex_unlock(&mutex);
    }
    return dial_take(&dial->dial);
}
