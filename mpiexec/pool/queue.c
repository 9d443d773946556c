#include "mpiexec/pool/queue.h"

#include "base/memory.h"
#include "mpiexec/pool/queue_text.h"

#include <stdlib.h>

struct pool_job *queue_add(struct job_queue *queue, struct pool_request request, struct error *err)
{
    if (!allocator_can_ever_grant(&queue->allocator, &request)) {
        queue_text_explain_misfit(queue, &request, err);
        pool_request_free(&request);
        return NULL;
    }
    struct pool_job *job = memory_zeroed(1, sizeof *job);
    job->request = request;
    if (request.skips_queue)
        list_prepend(&queue->waiting, &job->others);
    else
        list_append(&queue->waiting, &job->others);
    queue->waiting_count++;
    return job;
}

static void forget(struct job_queue *queue, struct pool_job *job)
{
    if (job->holding.count > 0) {
        list_remove(&queue->running, &job->others);
        table_remove(&queue->by_lease, KEY_OF(job->lease));
        queue->running_count--;
        queue->ended_count++;
    } else {
        list_remove(&queue->waiting, &job->others);
        queue->waiting_count--;
    }
    allocator_release(&queue->allocator, &job->holding);
    pool_request_free(&job->request);
    free(job);
}

static void start(struct job_queue *queue, struct pool_job *job, double now)
{
    list_remove(&queue->waiting, &job->others);
    list_append(&queue->running, &job->others);
    queue->waiting_count--;
    queue->running_count++;
    job->since = now;
    job->lease = ++queue->last_lease;
    table_put(&queue->by_lease, KEY_OF(job->lease), job);
    queue->host->started(queue->arg, job);
}

void queue_advance(struct job_queue *queue, double now)
{
    struct allocator *allocator = &queue->allocator;
    bool *barred = memory_zeroed(allocator->count, sizeof *barred);
    uint32_t open = 0;
    for (uint32_t node = 0; node < allocator->count; node++)
        open += !allocator->nodes[node].is_gone;
    LIST_EACH (job, &queue->waiting, struct pool_job, others) {
        if (allocator_take(allocator, &job->request, barred, &job->holding)) {
            start(queue, job, now);
            continue;
        }
        for (uint32_t i = 0; i < job->request.node_count; i++) {
            uint32_t node = job->request.nodes[i].node;
            open -= !barred[node] && !allocator->nodes[node].is_gone;
            barred[node] = true;
        }
        if (open == 0)
            break;
    }
    free(barred);
}

void queue_settle(struct job_queue *queue, struct pool_job *job)
{
    if (!job->client && job->tunnels == 0)
        forget(queue, job);
}

static void refuse(struct job_queue *queue, struct pool_job *job, const char *why)
{
    queue->host->refused(queue->arg, job, why);
    forget(queue, job);
}

void queue_remove_node(struct job_queue *queue, uint32_t node)
{
    queue->allocator.nodes[node].is_gone = true;
    LIST_EACH (job, &queue->waiting, struct pool_job, others) {
        if (allocator_can_ever_grant(&queue->allocator, &job->request))
            continue;
        struct error why;
        queue_text_explain_misfit(queue, &job->request, &why);
        refuse(queue, job, why.text);
    }
}

void queue_refuse_waiting(struct job_queue *queue, const char *why)
{
    LIST_EACH (job, &queue->waiting, struct pool_job, others)
        refuse(queue, job, why);
}

bool pool_job_runs_on(const struct pool_job *job, uint32_t node)
{
    for (uint32_t i = 0; i < job->holding.count; i++) {
        if (job->holding.parts[i].node == node)
            return true;
    }
    return false;
}

void queue_free(struct job_queue *queue)
{
    LIST_EACH (job, &queue->waiting, struct pool_job, others)
        forget(queue, job);
    LIST_EACH (job, &queue->running, struct pool_job, others)
        forget(queue, job);
    table_free(&queue->by_lease, NULL);
    allocator_free(&queue->allocator);
}
