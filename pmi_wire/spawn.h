/* spawn: a request to start a new job, read from the fields of either PMI version. */
#pragma once

#include "base/strings.h"
#include "pmi_wire/command.h"

#include <stdint.h>

struct pmi_spawn_app {
    uint32_t size;
    struct strings argv;
    struct strings info; /* key, value, key, value... */
};

/* Starts zeroed. */
struct pmi_spawn {
    struct pmi_spawn_app *apps;
    size_t app_count;
    struct strings preput; /* key, value, key, value... */
    size_t request_size;   /* of the blocks so far */
};

/* PMI-1 sends one block for each app. Returns 1 after the last, 0 before it, or -1. */
int pmi_spawn_add_block(struct pmi_spawn *spawn, const struct pmi_command *block,
                        struct error *err);
int pmi_spawn_from_pmi2(struct pmi_spawn *spawn, const struct pmi_command *request,
                        struct error *err);
void pmi_spawn_free(struct pmi_spawn *spawn);
