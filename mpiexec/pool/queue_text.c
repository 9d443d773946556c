#include "mpiexec/pool/queue_text.h"

#include "base/text.h"

#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    HOSTS_SHOWN = 4,
    WAITING_SHOWN = 20,
};

/* Of the nodes that are not gone. */
struct totals {
    uint32_t nodes;
    uint64_t slots;
    uint64_t unused_slots;
    uint64_t gpus;
    uint64_t unused_gpus;
    struct node_size most; /* of each thing that any one node has */
};

static struct totals add_up(const struct allocator *allocator)
{
    struct totals totals = {0};
    for (uint32_t i = 0; i < allocator->count; i++) {
        const struct pool_node *node = &allocator->nodes[i];
        if (node->is_gone)
            continue;
        totals.nodes++;
        totals.slots += node->slots.count;
        totals.unused_slots += node->slots.unused;
        totals.gpus += node->gpus.count;
        totals.unused_gpus += node->gpus.unused;
        totals.most.cores = MAX(totals.most.cores, node->size.cores);
        totals.most.gpus = MAX(totals.most.gpus, node->size.gpus);
    }
    return totals;
}

/* Such as "4 ranks with 2 cores and 1 GPU each". */
static void write_need(const struct pool_request *request, struct buffer *out)
{
    struct rank_size rank = request->rank;
    buffer_printf(out, "%u rank%s", request->ranks, text_plural(request->ranks));
    if (rank.cpus > 1)
        buffer_printf(out, " with %u %s", rank.cpus, rank.counts_threads ? "threads" : "cores");
    if (rank.gpus)
        buffer_printf(out, " %s %u GPU%s", rank.cpus > 1 ? "and" : "with", rank.gpus,
                      text_plural(rank.gpus));
    if ((rank.cpus > 1 || rank.gpus) && request->ranks > 1)
        buffer_printf(out, " each");
}

void queue_text_explain_misfit(const struct job_queue *queue, const struct pool_request *request,
                               struct error *err)
{
    for (uint32_t i = 0; i < request->node_count; i++) {
        uint32_t node = request->nodes[i].node;
        if (queue->allocator.nodes[node].is_gone) {
            error_set(err, "the job needs %s, which the pool has lost",
                      queue->offer->nodes[node].name);
            return;
        }
    }
    struct totals totals = add_up(&queue->allocator);
    struct buffer text = {0};
    write_need(request, &text);
    buffer_printf(&text, " can never fit in the pool, which has %u node%s of up to %u core%s",
                  totals.nodes, text_plural(totals.nodes), totals.most.cores,
                  text_plural(totals.most.cores));
    if (request->rank.gpus)
        buffer_printf(&text, " and %u GPU%s", totals.most.gpus, text_plural(totals.most.gpus));
    error_set(err, "%s", text.data);
    buffer_free(&text);
}

void queue_text_explain_wait(const struct job_queue *queue, const struct pool_job *job,
                             struct error *text)
{
    uint32_t ahead = 0;
    for (const struct list_link *link = job->others.previous; link; link = link->previous)
        ahead++;
    struct totals totals = add_up(&queue->allocator);
    struct buffer need = {0};
    write_need(&job->request, &need);
    error_set(text,
              "waiting for room for %s: %" PRIu64 " of the pool's %" PRIu64
              " slots are in use, and %u job%s ahead; 'mpiexec --inspect %d' lists them",
              need.data, totals.slots - totals.unused_slots, totals.slots, ahead,
              ahead == 1 ? " is" : "s are", getpid());
    buffer_free(&need);
}

void queue_text_write_hosts(const struct job_queue *queue, const struct pool_job *job,
                            uint32_t most_hosts, struct buffer *out)
{
    const struct holding *holding = &job->holding;
    for (uint32_t i = 0; i < MIN(holding->count, most_hosts); i++)
        buffer_printf(out, "%s%s:%u", i ? "," : "",
                      queue->offer->nodes[holding->parts[i].node].name, holding->parts[i].ranks);
    if (holding->count > most_hosts)
        buffer_printf(out, " and %u more", holding->count - most_hosts);
}

static void write_summary(const struct job_queue *queue, struct buffer *out)
{
    struct totals totals = add_up(&queue->allocator);
    buffer_printf(out, "pool %d on %u node%s: %" PRIu64 " of %" PRIu64 " slots", getpid(),
                  totals.nodes, text_plural(totals.nodes), totals.slots - totals.unused_slots,
                  totals.slots);
    if (totals.gpus)
        buffer_printf(out, " and %" PRIu64 " of %" PRIu64 " GPUs", totals.gpus - totals.unused_gpus,
                      totals.gpus);
    buffer_printf(out, " in use; %u running, %u waiting, %" PRIu64 " ended\n", queue->running_count,
                  queue->waiting_count, queue->ended_count);
    for (uint32_t node = 0; node < queue->allocator.count; node++) {
        if (queue->allocator.nodes[node].is_gone)
            buffer_printf(out, "  %s is lost\n", queue->offer->nodes[node].name);
    }
}

void queue_text_write_report(const struct job_queue *queue, double now, struct buffer *out)
{
    write_summary(queue, out);
    LIST_EACH (job, &queue->running, struct pool_job, others) {
        buffer_printf(out, "  job %d: %s for %.0f s on ", job->pid,
                      job->client ? "running" : "being swept after running", now - job->since);
        queue_text_write_hosts(queue, job, HOSTS_SHOWN, out);
        buffer_printf(out, ": %s\n", job->request.command);
    }
    uint32_t shown = 0;
    LIST_EACH (job, &queue->waiting, struct pool_job, others) {
        if (shown++ == WAITING_SHOWN) {
            buffer_printf(out, "  and %u more\n", queue->waiting_count - WAITING_SHOWN);
            break;
        }
        buffer_printf(out, "  job %d: waiting for %.0f s, ", job->pid, now - job->since);
        write_need(&job->request, out);
        buffer_printf(out, ": %s\n", job->request.command);
    }
}
