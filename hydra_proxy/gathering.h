/* gathering: asks the child proxies for a census and merges their answers, in mpiexec and in every
 * proxy. The ranks' states come first and their stacks, if wanted, later. A child that does not
 * answer in time is named, and is not waited for again. */
#pragma once

#include "hydra_proxy/links.h"
#include "job/census.h"

/* PART is complete. The census is the gathering's, which this must not destroy. */
typedef void gathering_callback(void *arg, enum census_part part, struct census *census);

struct gathering_context {
    struct event_base *loop;
    struct links *links;
    const struct roster *roster;
    gathering_callback *done;
    void *arg;
};

struct gathering;

struct gathering *gathering_begin(const struct gathering_context *context,
                                  struct census_request request);
void gathering_destroy(struct gathering *gathering);

/* Gives this node's own share, which each part waits for. OWN may be NULL for none. */
void gathering_add_own(struct gathering *gathering, enum census_part part,
                       const struct census *own);

/* Ignores an answer that comes too late, and any if GATHERING is NULL. */
int gathering_hear(struct gathering *gathering, uint32_t child, const struct message *answer,
                   struct error *err);
