/* etc_hosts: the names that /etc/hosts gives to one address. It is read when first needed, and
 * not through the resolver, which would ask a server about each name that the file lacks. */
#pragma once

#include "base/table.h"

/* Starts zeroed. */
struct etc_hosts {
    bool is_read;
    struct table addresses;   /* by name, in lower case */
    struct table first_names; /* by address */
};

/* That of NAME's plain form if it has one, so that "n1-ib" gives n1's. NULL if it is not listed, or
 * only as a name for loopback or for no address. */
const char *etc_hosts_address(struct etc_hosts *file, const char *name);

/* The first name given here that has NAME's address, or NAME itself. Names that differ only in a
 * number stay apart: they are containers or virtual machines behind one address. */
const char *etc_hosts_first_name(struct etc_hosts *file, const char *name);
void etc_hosts_free(struct etc_hosts *file);
