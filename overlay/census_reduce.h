/* census_reduce: asks the child proxies what their ranks are doing (a census, see job/census.h)
 * and merges the answers. The ranks' states come first and their stacks, if wanted, later. A child
 * that does not answer in time is named, and is not waited for again. */
#pragma once

#include "job/census.h"
#include "overlay/children.h"

/* PART is complete. CENSUS belongs to the reduction, which the callback must not destroy. */
typedef void census_reduce_callback(void *arg, enum census_part part, struct census *census);

struct census_reduce_context {
    struct event_base *loop;
    struct children *children;
    const struct job_table *job_table;
    census_reduce_callback *done;
    void *arg;
};

struct census_reduce;

struct census_reduce *census_reduce_begin(const struct census_reduce_context *context,
                                          struct census_request request);
void census_reduce_destroy(struct census_reduce *reduce);

/* Gives this node's own share, which each part waits for. OWN may be NULL for none. */
void census_reduce_add_own(struct census_reduce *reduce, enum census_part part,
                           const struct census *own);

/* Ignores an answer that comes too late, and any if REDUCE is NULL. */
int census_reduce_add_answer(struct census_reduce *reduce, uint32_t child,
                             const struct message *answer, struct error *err);
