/* aliases: which names and addresses mean one other host.
 *
 * The name service is asked only about names that agree up to their first dot, and when addresses
 * are mixed with names or with those of another network. So an ordinary list costs no lookup. Two
 * names that merely share an address stay apart, since a domain may give one to every name. */
#pragma once

#include "base/table.h"

/* Starts zeroed. */
struct aliases {
    struct alias **hosts;
    size_t count;
    struct table by_name; /* plain names, and a '.' and a label for the first host with that */
    struct table by_address;
    bool mixed;      /* names and addresses, or addresses of two networks, have been seen */
    size_t resolved; /* the hosts before this one have been looked up */
};

/* The name under which NAME's host was first given here. It lasts as long as ALIASES. */
const char *aliases_first_name(struct aliases *aliases, const char *name);
void aliases_free(struct aliases *aliases);
