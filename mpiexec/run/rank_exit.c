#include "mpiexec/run/rank_exit.h"

#include "base/memory.h"
#include "base/text.h"
#include "pmi_wire/extensions.h"

#include <stdlib.h>

#define RANK_EVENT_DELAY_SECONDS 0.2
#define UNINITIALISED_CHILD_DELAY_SECONDS 3.0

void rank_exit_step(struct rank_exits *exits, struct proc proc, struct run_event event)
{
    struct run *run = exits->run;
    event.proc = proc;
    event.host = run_host_of(run, proc);
    if (pending_spawn_absorbs(exits->spawns, &event))
        return;
    if (run_is_active(run))
        exits->first_rank_ending |= proc_equal(proc, (struct proc){0, 0});
    lost_peers_explain(exits->lost_peers, &event);
    run_step(run, event);
}

/* This alone ends nothing, not even a pending spawn: the rank's end will say more. */
void rank_exit_disconnected(struct rank_exits *exits, struct proc proc)
{
    struct run *run = exits->run;
    struct run_event event = {
        .type = EVENT_RANK_DISCONNECTED, .proc = proc, .host = run_host_of(run, proc)};
    lost_peers_explain(exits->lost_peers, &event);
    if (!event.lost_a_peer && !job_table_find_left(&run->job_table, &proc))
        run_step(run, event);
}

void rank_exit_awaited(struct rank_exits *exits, struct proc absent)
{
    rank_exit_step(exits, absent, (struct run_event){.type = EVENT_FENCE_BROKEN});
}

static void send_rank_events(void *arg)
{
    struct rank_exits *exits = arg;
    for (size_t i = 0; i < exits->rank_event_count && run_is_active(exits->run); i++)
        children_broadcast(exits->run->children, &exits->rank_events[i]);
    exits->rank_event_count = 0;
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
static void queue_rank_event(struct rank_exits *exits, struct message ended)
{
    if (exits->rank_event_count == 0)
        loop_after(exits->rank_event_delay, RANK_EVENT_DELAY_SECONDS);
    ended.type = MESSAGE_RANK_EVENT;
    exits->rank_events = memory_grow(exits->rank_events, exits->rank_event_count, sizeof ended);
    exits->rank_events[exits->rank_event_count++] = ended;
}

static void check_uninitialised_child(void *arg)
{
    struct rank_exits *exits = arg;
    if (!job_table_find_left(&exits->run->job_table, &exits->uninitialised_child_parent))
        rank_exit_awaited(exits, exits->uninitialised_child);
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

static void watch_if_uninitialised_child(struct rank_exits *exits, const struct message *ended)
{
    if (ended->ended.used_pmi || ended->ended.used_pmix ||
        evtimer_pending(exits->uninitialised_child_delay, NULL) ||
        !parent_awaits(job_table_job(&exits->run->job_table, ended->proc.job)))
        return;
    exits->uninitialised_child = ended->proc;
    exits->uninitialised_child_parent =
        job_table_job(&exits->run->job_table, ended->proc.job)->parent;
    loop_after(exits->uninitialised_child_delay, UNINITIALISED_CHILD_DELAY_SECONDS);
}

static void note_exit_code(struct rank_exits *exits, const struct message *message)
{
    if (!exits->run->config->print_exit_codes || message->proc.job > 0 ||
        message->ended.fate == RANK_HUNG_UP)
        return;
    if (!exits->exit_codes)
        exits->exit_codes = memory_zeroed(job_table_job(&exits->run->job_table, 0)->map.size,
                                          sizeof *exits->exit_codes);
    uint32_t status = message->ended.code + (message->ended.fate == RANK_KILLED ? 128 : 0);
    exits->exit_codes[message->proc.rank] = (uint16_t)(status + 1);
}

void rank_exit_print_exit_codes(struct rank_exits *exits)
{
    struct run *run = exits->run;
    if (!exits->exit_codes)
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
        if (exits->exit_codes[rank])
            buffer_printf(&text, "%d", exits->exit_codes[rank] - 1);
        else
            buffer_append_char(&text, '?');
        last_host = host;
    }
    console_say(run->console, text.data);
    buffer_free(&text);
    free(exits->exit_codes);
    exits->exit_codes = NULL;
}

/* A program that has lost its whole environment runs alone on its own library, and never asks us.
 */
static void warn_if_library_unused(struct rank_exits *exits, const struct message *ended)
{
    struct run *run = exits->run;
    exits->has_used_pmi |= ended->ended.used_pmi;
    bool has_succeeded = run->lifecycle.state == RUN_FINISHING && run->lifecycle.status == 0;
    if (run->config->embedded_mpi && has_succeeded && !exits->has_used_pmi)
        console_say(run->console,
                    "--embedded-mpi had no effect: no rank initialised Volley's library; if a "
                    "wrapper clears the environment, each rank runs alone on its own library");
}

void rank_exit_add(struct rank_exits *exits, const struct message *message)
{
    struct run *run = exits->run;
    struct proc proc = message->proc;
    bool had_cause = lifecycle_has_cause(&run->lifecycle);
    rank_exit_step(exits, proc,
                   (struct run_event){.type = EVENT_RANK_ENDED,
                                      .fate = message->ended.fate,
                                      .number = (int)message->ended.code,
                                      .in_mpi = message->ended.in_mpi,
                                      .oom = message->ended.oom,
                                      .killed_by_us = message->ended.killed_by_us});
    warn_if_library_unused(exits, message);
    report_rank_ended(run->report, message, had_cause || run->lifecycle.is_awaiting);
    if (job_table_is_retired(&run->job_table, proc.job))
        return;
    if (is_worth_an_event(run, message))
        queue_rank_event(exits, *message);
    watch_if_uninitialised_child(exits, message);
    note_exit_code(exits, message);

    /* Once a rank has left, no fence over the whole job can complete. Other nodes need to know,
     * because a fence comes to us only when all of a node's members have entered it. */
    bool is_first = !job_table_find_left(&run->job_table, &(struct proc){proc.job, RANK_ALL});
    if (is_first && exits->nodes->started.count > 1 && run_is_active(run))
        children_broadcast(run->children,
                           &(struct message){.type = MESSAGE_RANK_LEFT, .proc = proc});
    job_table_mark_left(&run->job_table, proc);
    fences_check_members(exits->fences);
    if (message->ended.fate != RANK_HUNG_UP)
        job_table_count_end(&run->job_table, proc.job);
    if (proc.job > 0 && job_table_running(&run->job_table, proc.job) == 0)
        run_retire_job(run, proc.job);
}

void rank_exit_open(struct rank_exits *exits)
{
    exits->uninitialised_child_delay =
        loop_timer(exits->run->loop, check_uninitialised_child, exits);
    exits->rank_event_delay = loop_timer(exits->run->loop, send_rank_events, exits);
}

void rank_exit_close(struct rank_exits *exits)
{
    loop_forget(&exits->rank_event_delay);
    loop_forget(&exits->uninitialised_child_delay);
    free(exits->rank_events);
    free(exits->exit_codes);
}
