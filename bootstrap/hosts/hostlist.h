/* hostlist: hosts and their slots, from text such as "bob@n[01-04]:2,gpu7". Never resolves them.
 * A name that is accepted is safe as an argument: it is no option and no shell text. */
#pragma once

#include "base/buffer.h"

#include <stdint.h>

enum {
    HOSTS_MAX = 1 << 20,
    HOST_NAME_LENGTH_MAX = 255,
    HOST_BINDING_LENGTH_MAX = 2048,
    SLOTS_MAX = 1 << 26,
};

/* Where a host was named once and with no count. It has one slot, unless the dialect says more. */
enum bare_host {
    NOT_BARE,
    BARE_IN_LIST,
    BARE_IN_FILE,
    BARE_BY_DEFAULT, /* this machine, when no host is named */
    BARE_KIND_COUNT,
};

struct host {
    char *name;
    char *user;    /* or NULL */
    char *binding; /* a value for -bind-to on this host, not yet checked; or NULL */
    uint32_t slots;
    uint32_t max_slots; /* 0: no limit */
    enum bare_host bare;
};

/* Starts zeroed. A host that directly follows itself adds to its slots; one with no slots is
 * left out. */
struct hostlist {
    struct host *hosts;
    size_t count;
    size_t range_work; /* that expanding ranges has taken, which has a limit */
};

/* What a hostfile line says of its hosts in words of their own. */
struct host_options {
    const char *user;
    const char *binding;
    bool has_slots;
    uint32_t slots;
    uint32_t max_slots;
    enum bare_host bare; /* for those that have no count */
};

/* Appends the hosts of TEXT, which commas separate. */
int hostlist_add(struct hostlist *list, struct bytes text, struct host_options options,
                 struct error *err);

/* Like hostlist_add with no options, but a list with no slots is an error. */
int hostlist_parse(struct hostlist *list, const char *text, struct error *err);

/* Adds the slots of a host that is named again to its first entry. */
void hostlist_merge_repeats(struct hostlist *list);

/* LIST must be empty. */
void hostlist_copy(struct hostlist *list, const struct hostlist *original);
void hostlist_free_host(struct host *host);
void hostlist_free(struct hostlist *list);

/* What HOST adds to the max_slots of a host that is listed more than once: its own, or its slots.
 */
uint32_t hostlist_ceiling(const struct host *host);

/* Appends a key that is the same for hosts with one user and one name, in whatever case. */
void hostlist_write_login(const struct host *host, struct buffer *out);

int hostlist_parse_slots(struct bytes text, uint32_t *slots, struct error *err);
