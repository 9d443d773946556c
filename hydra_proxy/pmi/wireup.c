#include "hydra_proxy/pmi/wireup.h"

#include "base/memory.h"
#include "base/table.h"
#include "base/text.h"
#include "job/kvs.h"

#include <stdlib.h>

struct attribute_wait {
    struct proc proc;
    uint32_t call;
    char *key;
};

/* A job as this node sees it. All is zero if it has no rank here. */
struct local_job {
    uint32_t *ranks;
    uint32_t rank_count;
    struct kvs *kvs;
    struct kvs *attributes;
    struct attribute_wait *waits;
    size_t wait_count;
    uint32_t left_count; /* of the ranks here */
    struct proc first_left;
    struct buffer dead; /* such as "3,7" */
};

struct wireup {
    struct node *node;
    struct children *children;
    wireup_answer *answer;
    void *arg;
    struct fences *fences;
    struct local_job *jobs;
    uint32_t job_count;
    struct table kvs_by_name;
    bool wired_up;
};

/* Fence data is a series of (job, its exported KVS entries) and (OPAQUE, libpmix's bytes). */
#define OPAQUE UINT32_MAX

static void add_section(struct buffer *data, uint32_t job, struct bytes contents)
{
    if (contents.len > 0) {
        pack_u32(data, job);
        pack_bytes(data, contents);
    }
}

static void collect(void *arg, struct bytes id, uint32_t job, struct buffer *data)
{
    const struct wireup *wireup = arg;
    if (!wireup->jobs[job].kvs) /* its ranks were killed in the fence */
        return;
    struct buffer puts = {0};
    struct bytes audience = fence_id_has_whole_job(id, job) ? bytes_of("") : fence_id_members(id);
    kvs_export(wireup->jobs[job].kvs, audience, &puts);
    add_section(data, job, buffer_bytes(&puts));
    buffer_free(&puts);
}

static bool import_fence_data(const struct wireup *wireup, struct bytes data, struct buffer *opaque)
{
    struct unpack in = {.rest = data};
    while (in.rest.len > 0) {
        uint32_t job = unpack_u32(&in);
        struct bytes contents = unpack_bytes(&in);
        if (in.failed || (job != OPAQUE && job >= wireup->job_count))
            return false;
        if (job == OPAQUE)
            buffer_append(opaque, contents);
        else if (wireup->jobs[job].kvs && !kvs_import(wireup->jobs[job].kvs, contents))
            return false;
    }
    return true;
}

static void pass_up(void *arg, struct bytes id, uint32_t count, struct bytes data)
{
    const struct wireup *wireup = arg;
    channel_send(&wireup->node->parent,
                 &(struct message){.type = MESSAGE_FENCE_ARRIVE, .fence = {id, count, data}});
}

/* For the report, the first fence that our ranks leave is the end of MPI_Init's exchange. */
static void note_wired_up(struct wireup *wireup)
{
    struct node *node = wireup->node;
    if (!wireup->wired_up && job_table_job(&node->job_table, 0)->reported)
        node_pass_milestone(node, MILESTONE_WIRED_UP, 0);
    wireup->wired_up = true;
}

static void release(void *arg, struct bytes id, struct bytes data,
                    const struct fence_arrival *arrivals, size_t count)
{
    struct wireup *wireup = arg;
    struct message message = {.type = MESSAGE_FENCE_RELEASE, .fence = {.id = id, .data = data}};
    for (size_t i = 0; i < count; i++) {
        if (arrivals[i].child != NODE_NONE)
            children_send(wireup->children, arrivals[i].child, &message);
    }
    struct buffer opaque = {0};
    bool is_valid = import_fence_data(wireup, data, &opaque);
    for (size_t i = 0; i < count; i++) {
        if (arrivals[i].child != NODE_NONE)
            continue;
        note_wired_up(wireup);
        if (is_valid)
            wireup->answer(wireup->arg, arrivals[i].proc, arrivals[i].call, buffer_bytes(&opaque));
        else
            node_report_failure(wireup->node, arrivals[i].proc, 1, "a barrier's data was garbled");
    }
    buffer_free(&opaque);
}

static void report_absent(void *arg, struct proc absent)
{
    const struct wireup *wireup = arg;
    channel_send(&wireup->node->parent,
                 &(struct message){.type = MESSAGE_FENCE_BROKEN, .proc = absent});
}

static const struct fence_host fence_host = {collect, pass_up, release, report_absent};

struct wireup *wireup_create(struct node *node, struct children *children, wireup_answer *answer,
                             void *arg)
{
    struct wireup *wireup = memory_zeroed(1, sizeof *wireup);
    *wireup = (struct wireup){.node = node, .children = children, .answer = answer, .arg = arg};
    wireup->fences = fences_create(&node->job_table, &node->subtree, &fence_host, wireup);
    return wireup;
}

static void clear_job(struct local_job *job)
{
    for (size_t k = 0; k < job->wait_count; k++)
        free(job->waits[k].key);
    free(job->waits);
    free(job->ranks);
    kvs_destroy(job->kvs);
    kvs_destroy(job->attributes);
    buffer_free(&job->dead);
    *job = (struct local_job){0};
}

void wireup_destroy(struct wireup *wireup)
{
    if (!wireup)
        return;
    for (uint32_t i = 0; i < wireup->job_count; i++)
        clear_job(&wireup->jobs[i]);
    free(wireup->jobs);
    table_free(&wireup->kvs_by_name, NULL);
    fences_destroy(wireup->fences);
    free(wireup);
}

void wireup_add_job(struct wireup *wireup, const struct job_spec *spec)
{
    while (wireup->job_count <= spec->id) {
        wireup->jobs = memory_grow(wireup->jobs, wireup->job_count, sizeof *wireup->jobs);
        wireup->jobs[wireup->job_count++] = (struct local_job){0};
    }
    struct local_job *job = &wireup->jobs[spec->id];
    job->ranks = rankmap_ranks_on(&spec->map, wireup->node->id, &job->rank_count);
    if (job->rank_count == 0 && spec->id == 0)
        note_wired_up(wireup);
    if (job->rank_count == 0)
        return;
    job->kvs = kvs_create();
    job->attributes = kvs_create();
    for (size_t i = 0; i < spec->preput.count; i += 2)
        kvs_learn(job->kvs, spec->preput.items[i], spec->preput.items[i + 1]);
    table_put(&wireup->kvs_by_name, bytes_of(spec->name), job->kvs);
}

void wireup_remove_job(struct wireup *wireup, uint32_t job)
{
    table_remove(&wireup->kvs_by_name,
                 bytes_of(job_table_job(&wireup->node->job_table, job)->name));
    clear_job(&wireup->jobs[job]);
}

const uint32_t *wireup_local_ranks(const struct wireup *wireup, uint32_t job, uint32_t *count)
{
    *count = wireup->jobs[job].rank_count;
    return wireup->jobs[job].ranks;
}

void wireup_put(struct wireup *wireup, uint32_t job, const char *key, const char *value)
{
    kvs_put(wireup->jobs[job].kvs, key, value);
}

const char *wireup_get(const struct wireup *wireup, const char *job_name, const char *key)
{
    const struct kvs *kvs = table_get(&wireup->kvs_by_name, bytes_of(job_name));
    return kvs ? kvs_get(kvs, key) : NULL;
}

void wireup_node_put(struct wireup *wireup, uint32_t job_id, const char *key, const char *value)
{
    struct local_job *job = &wireup->jobs[job_id];
    kvs_learn(job->attributes, key, value);
    size_t kept = 0;
    for (size_t i = 0; i < job->wait_count; i++) {
        struct attribute_wait wait = job->waits[i];
        if (text_equal(wait.key, key)) {
            wireup->answer(wireup->arg, wait.proc, wait.call, bytes_of(value));
            free(wait.key);
        } else {
            job->waits[kept++] = wait;
        }
    }
    job->wait_count = kept;
}

/* If every rank that is still here waits for an attribute, whoever was to put it has left. */
static void check_waits(struct wireup *wireup, const struct local_job *job)
{
    if (job->left_count > 0 && job->wait_count > 0 &&
        job->left_count + job->wait_count >= job->rank_count)
        report_absent(wireup, job->first_left);
}

void wireup_node_get(struct wireup *wireup, struct proc proc, uint32_t call, const char *key,
                     bool wait)
{
    struct local_job *job = &wireup->jobs[proc.job];
    const char *value = kvs_get(job->attributes, key);
    if (value || !wait) {
        wireup->answer(wireup->arg, proc, call, value ? bytes_of(value) : (struct bytes){0});
        return;
    }
    job->waits = memory_grow(job->waits, job->wait_count, sizeof *job->waits);
    job->waits[job->wait_count++] = (struct attribute_wait){proc, call, text_copy(key)};
    check_waits(wireup, job);
}

bool wireup_enter_fence(struct wireup *wireup, struct proc proc, uint32_t call, struct bytes id)
{
    struct fence_arrival arrival = {.child = NODE_NONE, .proc = proc, .call = call};
    return fences_arrive(wireup->fences, id, arrival, 1, bytes_of(""));
}

bool wireup_enter_for_node(struct wireup *wireup, uint32_t call, struct bytes id, struct bytes data)
{
    struct fence_arrival arrival = {.child = NODE_NONE, .call = call};
    uint32_t count =
        fence_id_count_on(id, &wireup->node->job_table, wireup->node->id, &arrival.proc);
    struct buffer section = {0};
    add_section(&section, OPAQUE, data);
    bool entered = fences_arrive(wireup->fences, id, arrival, count, buffer_bytes(&section));
    buffer_free(&section);
    return entered;
}

void wireup_each_in_fence(const struct wireup *wireup, fence_visitor *visit, void *arg)
{
    fences_each_local(wireup->fences, visit, arg);
}

bool wireup_child_arrived(struct wireup *wireup, uint32_t child, const struct message *arrival)
{
    return fences_arrive(wireup->fences, arrival->fence.id, (struct fence_arrival){.child = child},
                         arrival->fence.count, arrival->fence.data);
}

bool wireup_release(struct wireup *wireup, const struct message *message)
{
    return fences_release(wireup->fences, message->fence.id, message->fence.data);
}

void wireup_rank_left(struct wireup *wireup, struct proc proc, bool died)
{
    struct job_table *job_table = &wireup->node->job_table;
    struct local_job *job = &wireup->jobs[proc.job];
    if (died && job->kvs) {
        buffer_printf(&job->dead, "%s%u", job->dead.len ? "," : "", proc.rank);
        kvs_learn(job->kvs, "PMI_dead_processes", job->dead.data);
    }
    if (job_table_find_left(job_table, &proc))
        return;
    job_table_mark_left(job_table, proc);
    fences_check_members(wireup->fences);
    if (job_table_node_of(job_table, proc) == wireup->node->id) {
        if (job->left_count++ == 0)
            job->first_left = proc;
        check_waits(wireup, job);
    }
}

static void note_left(void *arg, const struct message *ended)
{
    wireup_rank_left(arg, ended->proc, false);
}

void wireup_rank_ended(struct wireup *wireup, const struct message *ended)
{
    /* First, so that mpiexec knows how the rank ended when it hears of a broken fence. */
    channel_send(&wireup->node->parent, ended);
    message_each_ended(ended, note_left, wireup);
}

void wireup_subtree_shrank(struct wireup *wireup)
{
    fences_check_reach(wireup->fences);
}
