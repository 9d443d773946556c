#include "mpiexec/stdio/stdin_forward.h"

#include "base/memory.h"
#include "base/table.h"
#include "mpiexec/stdio/stdin_thread.h"

#include <stdlib.h>
#include <sys/param.h>

struct stdin_reader {
    uint32_t rank;
    uint64_t allowed; /* bytes in all; UINT64_MAX once it has closed its stdin */
};

struct stdin_forward {
    const struct job_table *job_table;
    struct children *children;
    void (*failed)(void *arg, const char *why);
    void *arg;
    struct stdin_thread *stdin_thread;
    struct stdin_reader **readers; /* those that have asked so far */
    size_t count;
    struct table by_rank;
    uint64_t granted; /* bytes that the thread may read, in all */
    struct event *grant_credit;
};

static void on_input(void *arg, struct bytes data, const char *failure)
{
    const struct stdin_forward *forward = arg;
    if (failure) {
        forward->failed(forward->arg, failure);
        return;
    }
    for (size_t i = 0; i < forward->count; i++) {
        struct message message = {
            .type = MESSAGE_STDIN, .proc = {0, forward->readers[i]->rank}, .input = data};
        if (forward->readers[i]->allowed != UINT64_MAX)
            children_send(forward->children, job_table_node_of(forward->job_table, message.proc),
                          &message);
    }
}

/* Nothing is read until every rank has asked, so that none misses the beginning. */
static void grant_credit(void *arg)
{
    struct stdin_forward *forward = arg;
    const struct job_spec *spec = job_table_job(forward->job_table, 0);
    if (forward->count < idset_size_below(&spec->stdin_ranks, spec->map.size))
        return;
    uint64_t allowed = UINT64_MAX;
    for (size_t i = 0; i < forward->count; i++)
        allowed = MIN(allowed, forward->readers[i]->allowed);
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
    forward->stdin_thread = stdin_thread_create(loop, on_input, forward);
    forward->grant_credit = loop_timer(loop, grant_credit, forward);
    return forward;
}

void stdin_forward_destroy(struct stdin_forward *forward)
{
    if (!forward)
        return;
    stdin_thread_destroy(forward->stdin_thread);
    loop_forget(&forward->grant_credit);
    table_free(&forward->by_rank, free);
    free(forward->readers);
    free(forward);
}

void stdin_forward_add_credit(struct stdin_forward *forward, uint32_t rank, uint32_t amount)
{
    struct stdin_reader *reader = table_get(&forward->by_rank, KEY_OF(rank));
    if (!reader) {
        reader = memory_zeroed(1, sizeof *reader);
        reader->rank = rank;
        table_put(&forward->by_rank, KEY_OF(rank), reader);
        forward->readers = memory_grow(forward->readers, forward->count, sizeof reader);
        forward->readers[forward->count++] = reader;
    }
    if (reader->allowed != UINT64_MAX)
        reader->allowed = amount == STDIN_CLOSED ? UINT64_MAX : reader->allowed + amount;
    loop_soon(forward->grant_credit);
}
