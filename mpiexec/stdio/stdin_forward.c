#include "mpiexec/stdio/stdin_forward.h"

#include "base/memory.h"
#include "base/table.h"
#include "mpiexec/stdio/stdin_thread.h"

#include <stdlib.h>
#include <sys/param.h>

struct eater {
    uint32_t rank;
    uint64_t allowed; /* bytes in all; UINT64_MAX once it has closed its stdin */
};

struct stdin_forward {
    const struct job_table *job_table;
    struct children *children;
    void (*failed)(void *arg, const char *why);
    void *arg;
    struct stdin_thread *stdin_thread;
    struct eater **eaters; /* those that have asked so far */
    size_t count;
    struct table by_rank;
    uint64_t granted; /* to the reader, in all */
    struct event *review;
};

static void on_input(void *arg, struct bytes data)
{
    const struct stdin_forward *forward = arg;
    for (size_t i = 0; i < forward->count; i++) {
        struct message message = {
            .type = MESSAGE_STDIN, .proc = {0, forward->eaters[i]->rank}, .input = data};
        if (forward->eaters[i]->allowed != UINT64_MAX)
            children_send(forward->children, job_table_node_of(forward->job_table, message.proc),
                          &message);
    }
}

static void on_failed(void *arg, const char *why)
{
    const struct stdin_forward *forward = arg;
    forward->failed(forward->arg, why);
}

static const struct stdin_thread_host stdin_thread_host = {on_input, on_failed};

/* Nothing is read until every rank has asked, so that none misses the beginning. */
static void review(void *arg)
{
    struct stdin_forward *forward = arg;
    const struct job_spec *spec = job_table_job(forward->job_table, 0);
    if (forward->count < rank_ranges_count_below(&spec->stdin_ranks, spec->map.size))
        return;
    uint64_t allowed = UINT64_MAX;
    for (size_t i = 0; i < forward->count; i++)
        allowed = MIN(allowed, forward->eaters[i]->allowed);
    if (allowed == UINT64_MAX || allowed <= forward->granted)
        return;
    stdin_thread_add_credit(forward->stdin_thread,
                            (uint32_t)MIN(allowed - forward->granted, UINT32_MAX));
    forward->granted = allowed;
}

struct stdin_forward *stdin_forward_create(struct event_base *loop,
                                           const struct job_table *job_table,
                                           struct children *children,
                                           void (*failed)(void *arg, const char *why), void *arg)
{
    struct stdin_forward *forward = memory_zeroed(1, sizeof *forward);
    *forward = (struct stdin_forward){
        .job_table = job_table, .children = children, .failed = failed, .arg = arg};
    forward->stdin_thread = stdin_thread_create(loop, &stdin_thread_host, forward);
    forward->review = loop_timer(loop, review, forward);
    return forward;
}

void stdin_forward_destroy(struct stdin_forward *forward)
{
    if (!forward)
        return;
    stdin_thread_destroy(forward->stdin_thread);
    loop_forget(&forward->review);
    table_free(&forward->by_rank, free);
    free(forward->eaters);
    free(forward);
}

void stdin_forward_add_credit(struct stdin_forward *forward, uint32_t rank, uint32_t amount)
{
    struct eater *eater = table_get(&forward->by_rank, KEY_OF(rank));
    if (!eater) {
        eater = memory_zeroed(1, sizeof *eater);
        eater->rank = rank;
        table_put(&forward->by_rank, KEY_OF(rank), eater);
        forward->eaters = memory_grow(forward->eaters, forward->count, sizeof eater);
        forward->eaters[forward->count++] = eater;
    }
    if (eater->allowed != UINT64_MAX)
        eater->allowed = amount == STDIN_CLOSED ? UINT64_MAX : eater->allowed + amount;
    loop_soon(forward->review);
}
