/* slots: the slot list of a rank file, such as "0-3", "1:0-2", "0:*" or "0:1;1:0". */
#pragma once

#include "topology/policy/ranges.h"

struct slot_entry {
    bool in_socket; /* the cores are counted within SOCKET, and not within the node */
    uint32_t socket;
    bool all_cores;
    struct id_range cores;
};

/* Starts zeroed, and needs freeing after a failure too. */
struct slots {
    struct slot_entry *items;
    size_t count;
};

int slots_parse(struct slots *slots, const char *text, struct error *err);
void slots_free(struct slots *slots);
