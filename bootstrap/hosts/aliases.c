#include "bootstrap/hosts/aliases.h"

#include "base/memory.h"
#include "base/strings.h"
#include "base/text.h"
#include "bootstrap/hosts/host_name.h"

#include <netdb.h>
#include <stdlib.h>
#include <string.h>

struct alias {
    char *name;
    bool looked_up;
};

/* ---- the name service ---- */

static void find_addresses(const char *name, struct strings *addresses)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    struct addrinfo *found;
    if (getaddrinfo(name, NULL, &hints, &found) != 0)
        return;
    for (const struct addrinfo *one = found; one; one = one->ai_next) {
        char text[NI_MAXHOST];
        if (!getnameinfo(one->ai_addr, one->ai_addrlen, text, sizeof text, NULL, 0, NI_NUMERICHOST))
            strings_add(addresses, text);
    }
    freeaddrinfo(found);
}

/* Reverse lookup. A name counts only if it resolves to ADDRESS, since a site may give one to all
 * unknown addresses. */
static char *find_name(const char *address)
{
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found;
    if (getaddrinfo(address, NULL, &hints, &found) != 0)
        return NULL;
    char name[NI_MAXHOST];
    struct strings addresses = {0};
    if (!getnameinfo(found->ai_addr, found->ai_addrlen, name, sizeof name, NULL, 0, NI_NAMEREQD))
        find_addresses(name, &addresses);
    freeaddrinfo(found);
    bool leads_back = text_is_among(address, (const char *const *)addresses.items);
    strings_free(&addresses);
    return leads_back ? text_copy(name) : NULL;
}

/* Those of NAME, and those that its host has under its plain name. */
static void find_all_addresses(const char *name, struct strings *addresses)
{
    find_addresses(name, addresses);
    bool is_address = host_name_is_address(name);
    char *reverse = is_address && addresses->count > 0 ? find_name(addresses->items[0]) : NULL;
    char *plain = host_name_plain(reverse ? reverse : name);
    if (strcasecmp(plain, name) != 0)
        find_addresses(plain, addresses);
    free(plain);
    free(reverse);
}

/* ---- matching ---- */

static bool may_be_one(const char *a, const char *b)
{
    return host_name_is_address(a) || host_name_is_address(b) || host_name_same_label(a, b);
}

/* Returns an earlier host that HOST shares an address with, or else records HOST's and returns it.
 */
static struct alias *look_up(struct aliases *aliases, struct alias *host)
{
    if (host->looked_up)
        return host;
    host->looked_up = true;
    struct strings addresses = {0};
    find_all_addresses(host->name, &addresses);
    struct alias *same = host;
    for (size_t i = 0; i < addresses.count && same == host; i++) {
        struct alias *known = table_get(&aliases->by_address, bytes_of(addresses.items[i]));
        if (known && may_be_one(known->name, host->name))
            same = known;
    }
    for (size_t i = 0; i < addresses.count; i++) {
        if (!table_get(&aliases->by_address, bytes_of(addresses.items[i])))
            table_put(&aliases->by_address, bytes_of(addresses.items[i]), same);
    }
    strings_free(&addresses);
    return same;
}

/* The first two numbers of an address, which stand for its network. A name has none. */
static struct bytes network_of(const char *name)
{
    if (!host_name_is_address(name))
        return bytes_of("");
    size_t first = strcspn(name, ".:") + 1;
    return (struct bytes){name, first + strcspn(name + first, ".:")};
}

static struct alias *match(struct aliases *aliases, struct alias *host, const char *plain)
{
    aliases->mixed |= !bytes_equal(network_of(host->name), network_of(aliases->hosts[0]->name));
    if (aliases->mixed) {
        while (aliases->hosts[aliases->resolved] != host)
            look_up(aliases, aliases->hosts[aliases->resolved++]);
        return look_up(aliases, host);
    }
    if (host_name_is_address(plain))
        return host;

    char *label = text_format(".%.*s", (int)strcspn(plain, "."), plain);
    struct alias *same_label = table_get(&aliases->by_name, bytes_of(label));
    if (same_label)
        look_up(aliases, same_label);
    else
        table_put(&aliases->by_name, bytes_of(label), host);
    free(label);
    return same_label ? look_up(aliases, host) : host;
}

const char *aliases_first_name(struct aliases *aliases, const char *name)
{
    char *plain = host_name_plain(name);
    struct alias *first = table_get(&aliases->by_name, bytes_of(plain));
    if (!first) {
        struct alias *host = memory_zeroed(1, sizeof *host);
        host->name = text_copy(name);
        aliases->hosts = memory_grow(aliases->hosts, aliases->count, sizeof(struct alias *));
        aliases->hosts[aliases->count++] = host;
        first = match(aliases, host, plain);
        table_put(&aliases->by_name, bytes_of(plain), first);
    }
    free(plain);
    return first->name;
}

void aliases_free(struct aliases *aliases)
{
    for (size_t i = 0; i < aliases->count; i++) {
        free(aliases->hosts[i]->name);
        free(aliases->hosts[i]);
    }
    free(aliases->hosts);
    table_free(&aliases->by_name, NULL);
    table_free(&aliases->by_address, NULL);
}
