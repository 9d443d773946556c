#include "hydra_proxy/ranks/ranks.h"

#include "base/list.h"
#include "base/memory.h"
#include "hydra_proxy/ranks/early_exit.h"
#include "hydra_proxy/ranks/oom_watch.h"
#include "hydra_proxy/ranks/rank_profile.h"
#include "hydra_proxy/ranks/start_queue.h"
#include "hydra_proxy/ranks/start_report.h"
#include "process/descendants.h"
#include "process/descriptors.h"
#include "process/limits.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STARTS_PER_TURN = 32,
    STARTS_AT_ONCE = 8, /* each holds a stack and a copy of the environment until it executes */
    DESCRIPTORS_PER_RANK = 3,
    SPARE_DESCRIPTORS = 16,
    PMIX_SERVER_DESCRIPTORS = 16,
    LOWEST_PMI_FD = 10, /* wrapper scripts use 3 to 9 as they please */
};

struct rank {
    struct list_link others;
    struct proc proc;
    pid_t pid;
    bool killed; /* by us, unless it was dying of another SIGKILL already */
    bool job_is_over;
    bool is_spared; /* a wrapper script whose program is dying, and whose status will say how */
};

struct ranks {
    struct ranks_context context;
    int pmi_fd; /* in every rank */
    struct list queues;
    struct event *start_more;
    bool suspended;
    bool stopped;
    struct list running;
    struct table by_pid;
    struct early_exit *early_exit;
    struct start_report *start_report;
    struct oom_watch *oom_watch;
};

static void drop_queue(struct ranks *ranks, struct start_queue *queue)
{
    list_remove(&ranks->queues, &queue->link);
    command_free(&queue->command);
    free(queue);
}

static void abandon_queued(struct ranks *ranks, uint32_t job)
{
    LIST_EACH (queue, &ranks->queues, struct start_queue, link) {
        if (queue->spec->id == job)
            drop_queue(ranks, queue);
    }
}

/* mpiexec decides whether the failure of a spawned job ends the run. */
static void fail(struct ranks *ranks, struct proc proc, uint32_t status, const struct error *err)
{
    node_report_failure(ranks->context.node, proc, status, err->text);
    if (proc.job > 0)
        abandon_queued(ranks, proc.job);
    else
        ranks_stop_starting(ranks);
}

/* The parent of a spawn waits for this. A rank that failed to start has been reported by now. */
static void report_spawned(const struct ranks *ranks, const struct begun_rank *begun, size_t count)
{
    struct message message = {.type = MESSAGE_SPAWN_STARTED};
    for (size_t i = 0; i < count; i++) {
        message.proc = begun[i].proc;
        message.started_count++;
        if (i + 1 < count && begun[i + 1].proc.job == message.proc.job)
            continue;
        if (message.proc.job > 0)
            channel_send(&ranks->context.node->parent, &message);
        message.started_count = 0;
    }
}

static void await_rank(struct ranks *ranks, const struct begun_rank *begun)
{
    struct error err;
    pid_t pid = begun->starting ? process_await(begun->starting, &err) : begun->pid;
    if (pid > 0)
        start_report_add_rank(ranks->start_report, begun->proc, pid, begun->program);
    free(begun->program);
    if (pid < 0) {
        pmi_service_remove(ranks->context.pmi, begun->proc);
        fail(ranks, begun->proc, 1, &err);
        return;
    }
    struct rank *rank = memory_zeroed(1, sizeof *rank);
    *rank = (struct rank){.proc = begun->proc, .pid = pid};
    pmix_listener_add_rank(ranks->context.pmix);
    list_prepend(&ranks->running, &rank->others);
    table_put(&ranks->by_pid, KEY_OF(rank->pid), rank);
}

void ranks_stop_starting(struct ranks *ranks)
{
    ranks->stopped = true;
    start_report_stop(ranks->start_report);
    LIST_EACH (queue, &ranks->queues, struct start_queue, link)
        drop_queue(ranks, queue);
}

static bool can_start(const struct ranks *ranks)
{
    const struct start_queue *queue = LIST_ITEM(ranks->queues.first, struct start_queue, link);
    return !ranks->suspended && queue && start_queue_is_ready(queue);
}

static void start_more(void *arg)
{
    struct ranks *ranks = arg;
    struct begun_rank begun[STARTS_PER_TURN];
    size_t count = 0;
    size_t awaited = 0;
    const struct job_spec *spec = NULL;
    while (count < STARTS_PER_TURN && can_start(ranks)) {
        struct start_queue *queue = LIST_ITEM(ranks->queues.first, struct start_queue, link);
        spec = queue->spec;
        struct error err;
        if (start_queue_begin_next(queue, &begun[count], &err) < 0) {
            fail(ranks, start_queue_next(queue), queue->command.failure_status, &err);
            break;
        }
        count++;
        if (queue->started == queue->count)
            drop_queue(ranks, queue);
        if (count - awaited == STARTS_AT_ONCE)
            await_rank(ranks, &begun[awaited++]);
    }
    while (awaited < count)
        await_rank(ranks, &begun[awaited++]);
    report_spawned(ranks, begun, count);
    if (spec)
        start_report_publish(ranks->start_report, spec);
    if (can_start(ranks))
        loop_after(ranks->start_more, 0);
}

void ranks_start_waiting(struct ranks *ranks)
{
    loop_soon(ranks->start_more);
}

struct ranks *ranks_create(const struct ranks_context *context)
{
    struct ranks *ranks = memory_zeroed(1, sizeof *ranks);
    ranks->context = *context;
    ranks->pmi_fd = descriptors_first_private(LOWEST_PMI_FD);
    ranks->early_exit = early_exit_create(&ranks->context);
    ranks->start_report = start_report_create(context->node);
    ranks->oom_watch = oom_watch_create(context->node->loop);
    ranks->start_more = loop_timer(context->node->loop, start_more, ranks);
    return ranks;
}

void ranks_destroy(struct ranks *ranks)
{
    if (!ranks)
        return;
    ranks_stop_starting(ranks);
    table_free(&ranks->by_pid, free);
    early_exit_destroy(ranks->early_exit);
    start_report_destroy(ranks->start_report);
    oom_watch_destroy(ranks->oom_watch);
    loop_forget(&ranks->start_more);
    free(ranks);
}

/* This fails before the first rank starts, and not after thousands have. */
static int check_descriptors(const struct ranks *ranks, uint32_t count, struct error *err)
{
    size_t needed = (ranks_running(ranks) + count) * DESCRIPTORS_PER_RANK + SPARE_DESCRIPTORS;
    rlim_t limit = ranks->context.node->starter.open_files.rlim_max;
    if (needed <= limit)
        return 0;
    error_set(err, "%u ranks need %zu open files, and the limit is %zu", count, needed,
              (size_t)limit);
    return error_advise(err, "raise it (ulimit -Hn) or use more nodes");
}

/* Open MPI's ranks connect to PMIx, so a PMI socket that they never use would be one too many. */
static bool needs_pmi_port(const struct ranks *ranks, const struct start_queue *queue)
{
    size_t needed = (ranks_running(ranks) + queue->count) * (DESCRIPTORS_PER_RANK + 1) +
                    SPARE_DESCRIPTORS + PMIX_SERVER_DESCRIPTORS;
    rlim_t limit = ranks->context.node->starter.open_files.rlim_max;
    return queue->spec->pmi_port || (queue->spec->dialect == DIALECT_OPEN_MPI && needed > limit);
}

static int enqueue(struct ranks *ranks, struct start_queue queue, struct error *err)
{
    if (check_descriptors(ranks, queue.count, err) < 0)
        return -1;
    if (needs_pmi_port(ranks, &queue))
        queue.port = pmi_service_listen(ranks->context.pmi, queue.spec->id, err);
    if (queue.port < 0)
        return -1;
    struct start_queue *queued = memory_zeroed(1, sizeof *queued);
    *queued = queue;
    list_append(&ranks->queues, &queued->link);
    loop_soon(ranks->start_more);
    return 0;
}

static void report_bindings(const struct ranks *ranks, const struct start_queue *queue)
{
    for (uint32_t i = 0; i < queue->count; i++) {
        const struct binding *binding = node_topology_binding(ranks->context.node_topology, 0, i);
        struct message message = {.type = MESSAGE_PLACED, .proc = {0, queue->ranks[i]}};
        message.placed.cpus = binding->cpus;
        message.placed.gpus = binding->gpus;
        channel_send(&ranks->context.node->parent, &message);
    }
}

static int prepare_job(struct ranks *ranks, struct start_queue queue, struct error *err)
{
    const struct ranks_context *context = &ranks->context;
    const struct job_spec *spec = queue.spec;
    limits_apply(&spec->limits, &context->node->starter);
    if (queue.count > 0 &&
        node_topology_bind(context->node_topology, spec, queue.ranks, queue.count, err) < 0)
        return -1;
    if (spec->dry_run) {
        report_bindings(ranks, &queue);
        return 0;
    }
    context->node->crowded = ranks_running(ranks) + queue.count > limits_count_cpus();
    if (pmix_listener_add_job(context->pmix, spec, err) < 0)
        return -1;
    if (queue.count == 0)
        return 0;
    if (spec->ml.enabled && queue.ranks[0] == 0 &&
        ml_server_reserve(context->ml_server, context->node, spec, err) < 0)
        return -1;
    if (!spec->client_port)
        return enqueue(ranks, queue, err);
    struct proc singleton = {spec->id, 0};
    return pmi_service_attach(context->pmi, singleton, (uint16_t)spec->client_port, err);
}

void ranks_add_job(struct ranks *ranks, const struct job_spec *spec)
{
    struct start_queue queue = {
        .context = &ranks->context,
        .start_report = ranks->start_report,
        .spec = spec,
        .pmi_fd = ranks->pmi_fd,
    };
    queue.ranks = wireup_local_ranks(ranks->context.wireup, spec->id, &queue.count);
    struct error err;
    if (ranks->stopped)
        return;
    start_report_publish(ranks->start_report, spec);
    if (prepare_job(ranks, queue, &err) < 0)
        fail(ranks, (struct proc){spec->id, queue.count ? queue.ranks[0] : 0}, 1, &err);
}

static void retire_if_gone(struct ranks *ranks, uint32_t job)
{
    const struct ranks_context *context = &ranks->context;
    LIST_EACH (rank, &ranks->running, struct rank, others) {
        if (rank->proc.job == job)
            return;
    }
    pmi_service_remove_job(context->pmi, job);
    pmix_listener_remove_job(context->pmix, job);
    node_topology_remove_job(context->node_topology, job);
    early_exit_retire_job(ranks->early_exit, job);
    wireup_remove_job(context->wireup, job);
    job_table_retire(&context->node->job_table, job);
}

bool ranks_reaped(struct ranks *ranks, pid_t pid, int wait_status, const struct rusage *usage)
{
    struct rank *rank = table_remove(&ranks->by_pid, KEY_OF(pid));
    if (!rank)
        return false;
    struct message message = {.type = MESSAGE_RANK_ENDED, .proc = rank->proc};
    bool killed = WIFSIGNALED(wait_status);
    message.ended.fate = killed ? RANK_KILLED : RANK_EXITED;
    message.ended.code = killed ? WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
    enum rank_use pmi = pmi_service_remove(ranks->context.pmi, rank->proc);
    enum rank_use pmix = pmix_listener_remove_rank(ranks->context.pmix, rank->proc);
    message.ended.in_mpi = pmi == USE_OPEN || pmix == USE_OPEN;
    message.ended.used_pmi = pmi != USE_NONE;
    message.ended.used_pmix = pmix != USE_NONE;
    message.ended.killed_by_us = rank->killed && killed && message.ended.code == SIGKILL;
    if (!rank->killed || rank->is_spared)
        message.ended.oom = oom_watch_explain(ranks->oom_watch, wait_status);
    if (job_table_job(&ranks->context.node->job_table, rank->proc.job)->reported)
        start_report_usage(ranks->start_report, rank->proc, usage);
    if (job_table_job(&ranks->context.node->job_table, rank->proc.job)->profiled)
        rank_profile_collect(ranks->context.node, rank->proc, (uint64_t)usage->ru_maxrss << 10);
    if (pmi == USE_NONE && pmix != USE_OPEN)
        early_exit_note(ranks->early_exit, rank->proc, pmix == USE_FINALIZED);
    node_topology_rank_ended(ranks->context.node_topology, rank->proc.job);
    if (rank->proc.job == 0)
        input_close(ranks->context.input, rank->proc.rank);
    /* The rank's own complaint reads better before ours. */
    if (wait_status != 0)
        output_catch_up(ranks->context.output, rank->proc);
    wireup_rank_ended(ranks->context.wireup, &message);
    list_remove(&ranks->running, &rank->others);
    if (rank->job_is_over)
        retire_if_gone(ranks, rank->proc.job);
    free(rank);
    return true;
}

size_t ranks_running(const struct ranks *ranks)
{
    return ranks->by_pid.count;
}

/* It has not been reaped, so its id cannot have passed to another process. */
static void signal_rank(const struct rank *rank, int number)
{
    kill(-rank->pid, number);
    if (getpgid(rank->pid) != rank->pid)
        kill(rank->pid, number);
}

void ranks_each(const struct ranks *ranks, void (*visit)(void *arg, struct proc proc, pid_t pid),
                void *arg)
{
    LIST_EACH (rank, &ranks->running, const struct rank, others)
        visit(arg, rank->proc, rank->pid);
}

/* RANK may be dying already: a peer can notice that, and so end the job, before we have reaped it.
 * Its death must then not be reported as our doing. */
static void check_if_dying(const struct ranks *ranks, struct rank *rank)
{
    bool uses_pmix = pmix_listener_use(ranks->context.pmix, rank->proc) == USE_OPEN;
    rank->killed = true;
    if (!uses_pmix && pmi_service_use(ranks->context.pmi, rank->proc) != USE_OPEN)
        return;
    if (!descendants_is_wrapper(rank->pid)) {
        rank->killed = descendants_dying_status(rank->pid) != SIGKILL;
        return;
    }
    pid_t program = descendants_unwrap(rank->pid);
    int status = descendants_dying_status(program);
    bool is_dying = status != DESCENDANTS_NOT_DYING;
    /* Under PMI, a program that has merely exited may be the one that aborted. */
    rank->is_spared =
        uses_pmix ? is_dying || descendants_is_wrapper(program) : is_dying && WIFSIGNALED(status);
}

/* Looks at all before any is killed, since one death brings on others. */
static void kill_all(struct ranks *ranks)
{
    LIST_EACH (rank, &ranks->running, struct rank, others) {
        if (!rank->killed)
            check_if_dying(ranks, rank);
    }
    LIST_EACH (rank, &ranks->running, struct rank, others) {
        if (!rank->is_spared)
            signal_rank(rank, SIGKILL);
    }
}

void ranks_signal(struct ranks *ranks, int number)
{
    if (number == SIGTSTP || number == SIGCONT) {
        ranks->suspended = number == SIGTSTP;
        loop_soon(ranks->start_more);
    }
    if (number == SIGKILL) {
        kill_all(ranks);
        return;
    }
    LIST_EACH (rank, &ranks->running, const struct rank, others)
        signal_rank(rank, number);
}

void ranks_end_job(struct ranks *ranks, uint32_t job)
{
    abandon_queued(ranks, job);
    ranks_start_waiting(ranks); /* those behind it */
    LIST_EACH (rank, &ranks->running, struct rank, others) {
        if (rank->proc.job == job) {
            rank->killed = true;
            rank->job_is_over = true;
            signal_rank(rank, SIGKILL);
        }
    }
    retire_if_gone(ranks, job);
}

struct survivors {
    const struct ranks *ranks;
    uint32_t job;
};

/* SIGUSR1 would kill a wrapper script, or a rank whose MPI_Init has not yet set its handler. */
static bool listens_for_deaths(pid_t pid, void *arg)
{
    const struct survivors *survivors = arg;
    pid_t group = getpgid(pid);
    const struct rank *rank = table_get(&survivors->ranks->by_pid, KEY_OF(group));
    struct process_status facts;
    return rank && rank->proc.job == survivors->job &&
           pmi_service_use(survivors->ranks->context.pmi, rank->proc) == USE_OPEN &&
           descendants_read_status(pid, &facts) && facts.handled >> (SIGUSR1 - 1) & 1;
}

void ranks_announce_death(struct ranks *ranks, uint32_t job)
{
    const struct rank *rank = LIST_ITEM(ranks->running.first, struct rank, others);
    while (rank && pmi_service_use(ranks->context.pmi, rank->proc) != USE_OPEN)
        rank = LIST_ITEM(rank->others.next, struct rank, others);
    if (!rank) /* which spares a walk through /proc */
        return;
    size_t count;
    pid_t *pids = descendants_select(listens_for_deaths, &(struct survivors){ranks, job}, &count);
    for (size_t i = 0; i < count; i++)
        kill(pids[i], SIGUSR1);
    free(pids);
}
