#include "mpiexec/run/rank_exit.h"

#include "base/memory.h"
#include "base/text.h"
#include "mpiexec/run/pending_spawn.h"
#include "mpiexec/run/witnesses.h"
#include "pmi_wire/extensions.h"

#include <stdlib.h>

#define RANK_EVENT_DELAY_SECONDS 0.2
#define UNINITIALISED_CHILD_DELAY_SECONDS 3.0

void rank_exit_step(struct run *run, struct proc proc, struct run_event event)
{
    event.proc = proc;
    event.host = run_host_of(run, proc);
    if (pending_spawn_absorbs(run, &event))
        return;
    if (run->lifecycle.state == RUN_ACTIVE)
        run->first_rank_ending |= proc_equal(proc, (struct proc){0, 0});
    witnesses_explain(run, &event);
    run_step(run, event);
}

/* This alone ends nothing, not even a probation: the rank's end will say more. */
void rank_exit_disconnected(struct run *run, struct proc proc)
{
    struct run_event event = {
        .type = EVENT_RANK_DISCONNECTED, .proc = proc, .host = run_host_of(run, proc)};
    witnesses_explain(run, &event);
    if (!event.lost_a_peer && !job_table_find_left(&run->job_table, &proc))
        run_step(run, event);
}

void rank_exit_awaited(struct run *run, struct proc absent)
{
    rank_exit_step(run, absent, (struct run_event){.type = EVENT_FENCE_BROKEN});
}

static void send_rank_events(void *arg)
{
    struct run *run = arg;
    for (size_t i = 0; i < run->rank_event_count && run->lifecycle.state == RUN_ACTIVE; i++)
        children_broadcast(run->children, &run->rank_events[i]);
    run->rank_event_count = 0;
}

/* Telling every node of every rank that finishes would take the square of a job's size. */
static bool is_worth_an_event(const struct run *run, const struct message *message)
{
    const uint32_t small_job = 4096;
    bool clean =
        message->ended.fate == RANK_EXITED && message->ended.code == 0 && !message->ended.in_mpi;
    return message->ended.used_pmix &&
           (!clean || job_table_job(&run->job_table, message->proc.job)->map.size <= small_job);
}

/* Ranks mostly end together, and then nobody is left to tell by the time that the delay is over. */
static void queue_rank_event(struct run *run, struct message ended)
{
    if (run->rank_event_count == 0)
        loop_after(run->rank_event_delay, RANK_EVENT_DELAY_SECONDS);
    ended.type = MESSAGE_RANK_EVENT;
    run->rank_events = memory_grow(run->rank_events, run->rank_event_count, sizeof ended);
    run->rank_events[run->rank_event_count++] = ended;
}

static void check_uninitialised_child(void *arg)
{
    struct run *run = arg;
    if (!job_table_find_left(&run->job_table, &run->uninitialised_child_parent))
        rank_exit_awaited(run, run->uninitialised_child);
}

/* MPI_Comm_spawn hands its children a port, and waits there for all of them. */
static bool parent_awaits(const struct job_spec *spec)
{
    const struct strings *env = &spec->apps[0].env;
    for (size_t i = 0; i < env->count && spec->parent_name; i++) {
        if (text_after(env->items[i], "OMPI_PARENT_PORT=") ||
            text_after(env->items[i], PARENT_PORT_VARIABLE "="))
            return true;
    }
    return job_spec_preput_value(spec, "PARENT_ROOT_PORT_NAME");
}

static void watch_if_uninitialised_child(struct run *run, const struct message *ended)
{
    if (ended->ended.used_pmi || ended->ended.used_pmix ||
        evtimer_pending(run->uninitialised_child_delay, NULL) ||
        !parent_awaits(job_table_job(&run->job_table, ended->proc.job)))
        return;
    run->uninitialised_child = ended->proc;
    run->uninitialised_child_parent = job_table_job(&run->job_table, ended->proc.job)->parent;
    loop_after(run->uninitialised_child_delay, UNINITIALISED_CHILD_DELAY_SECONDS);
}

static void note_exit_code(struct run *run, const struct message *message)
{
    if (!run->config->print_exit_codes || message->proc.job > 0 ||
        message->ended.fate == RANK_HUNG_UP)
        return;
    if (!run->exit_codes)
        run->exit_codes =
            memory_zeroed(job_table_job(&run->job_table, 0)->map.size, sizeof *run->exit_codes);
    uint32_t status = message->ended.code + (message->ended.fate == RANK_KILLED ? 128 : 0);
    run->exit_codes[message->proc.rank] = (uint16_t)(status + 1);
}

static void retire_job(struct run *run, uint32_t job)
{
    if (run->lifecycle.state == RUN_ACTIVE && !job_table_is_retired(&run->job_table, job))
        children_broadcast(run->children,
                           &(struct message){.type = MESSAGE_JOB_OVER, .proc = {job, 0}});
    job_table_retire(&run->job_table, job);
}

void rank_exit_cancel_job(struct run *run, uint32_t job)
{
    int running = (int)job_table_running(&run->job_table, job);
    job_table_mark_cancelled(&run->job_table, job);
    retire_job(run, job);
    run_step(run,
             (struct run_event){.type = EVENT_RANKS_DROPPED, .proc.job = job, .number = running});
}

void rank_exit_print_exit_codes(struct run *run)
{
    if (!run->exit_codes)
        return;
    struct buffer text = {0};
    buffer_printf(&text, "exit codes:");
    const char *last_host = NULL;
    for (uint32_t rank = 0; rank < job_table_job(&run->job_table, 0)->map.size; rank++) {
        const char *host = run_host_of(run, (struct proc){0, rank});
        if (host == last_host)
            buffer_append_char(&text, ',');
        else
            buffer_printf(&text, " [%s] ", host);
        if (run->exit_codes[rank])
            buffer_printf(&text, "%d", run->exit_codes[rank] - 1);
        else
            buffer_append_char(&text, '?');
        last_host = host;
    }
    console_say(run->console, text.data);
    buffer_free(&text);
    free(run->exit_codes);
    run->exit_codes = NULL;
}

void rank_exit_add(struct run *run, const struct message *message)
{
    struct proc proc = message->proc;
    bool had_cause = lifecycle_has_cause(&run->lifecycle);
    rank_exit_step(run, proc,
                   (struct run_event){.type = EVENT_RANK_ENDED,
                                      .fate = message->ended.fate,
                                      .number = (int)message->ended.code,
                                      .in_mpi = message->ended.in_mpi,
                                      .oom = message->ended.oom,
                                      .killed_by_us = message->ended.killed_by_us});
    report_rank_ended(run->report, message, had_cause || run->lifecycle.is_awaiting);
    if (job_table_is_retired(&run->job_table, proc.job))
        return;
    if (is_worth_an_event(run, message))
        queue_rank_event(run, *message);
    watch_if_uninitialised_child(run, message);
    note_exit_code(run, message);

    /* One departure dooms every fence over the whole job. Other nodes need to know, because a
     * fence comes to us only when all of a node's members have entered it. */
    bool is_first = !job_table_find_left(&run->job_table, &(struct proc){proc.job, RANK_ALL});
    if (is_first && run->started_nodes.count > 1 && run->lifecycle.state == RUN_ACTIVE)
        children_broadcast(run->children,
                           &(struct message){.type = MESSAGE_RANK_LEFT, .proc = proc});
    job_table_mark_left(&run->job_table, proc);
    fences_check_members(run->fences);
    if (message->ended.fate != RANK_HUNG_UP)
        job_table_count_end(&run->job_table, proc.job);
    if (proc.job > 0 && job_table_running(&run->job_table, proc.job) == 0)
        retire_job(run, proc.job);
}

void rank_exit_open(struct run *run)
{
    run->uninitialised_child_delay = loop_timer(run->loop, check_uninitialised_child, run);
    run->rank_event_delay = loop_timer(run->loop, send_rank_events, run);
}

void rank_exit_close(struct run *run)
{
    loop_forget(&run->rank_event_delay);
    loop_forget(&run->uninitialised_child_delay);
    free(run->rank_events);
    witnesses_close(run);
}
