#include "mpiexec/departures.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>

#define RANK_EVENT_DELAY_SECONDS 0.2
#define STILLBORN_DELAY_SECONDS 3.0

void departures_step(struct run *run, struct proc proc, struct run_event event)
{
    event.proc = proc;
    event.host = run_host_of(run, proc);
    if (run->lifecycle.state == RUN_ACTIVE)
        run->first_rank_ending |= proc_equal(proc, (struct proc){0, 0});
    run_step(run, event);
}

void departures_awaited(struct run *run, struct proc absent)
{
    departures_step(run, absent, (struct run_event){.type = EVENT_FENCE_BROKEN});
}

static void send_rank_events(void *arg)
{
    struct run *run = arg;
    for (size_t i = 0; i < run->rank_event_count && run->lifecycle.state == RUN_ACTIVE; i++)
        links_broadcast(run->links, &run->rank_events[i]);
    run->rank_event_count = 0;
}

/* Telling every node of every rank that finishes would take the square of a job's size. */
static bool is_worth_an_event(const struct run *run, const struct message *message)
{
    const uint32_t small_job = 4096;
    bool clean =
        message->ended.fate == RANK_EXITED && message->ended.code == 0 && !message->ended.in_mpi;
    return message->ended.used_pmix &&
           (!clean || roster_job(&run->roster, message->proc.job)->map.size <= small_job);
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

static void check_stillborn(void *arg)
{
    struct run *run = arg;
    struct proc parent = roster_job(&run->roster, run->stillborn.job)->parent;
    if (!roster_find_left(&run->roster, &parent))
        departures_awaited(run, run->stillborn);
}

/* MPI_Comm_spawn hands its children a port, and waits there for all of them. */
static bool parent_awaits(const struct job_spec *spec)
{
    const struct strings *env = &spec->apps[0].env;
    for (size_t i = 0; i < env->count && spec->parent_name; i++) {
        if (text_after(env->items[i], "OMPI_PARENT_PORT="))
            return true;
    }
    return text_is_among("PARENT_ROOT_PORT_NAME", (const char *const *)spec->preput.items);
}

static void watch_if_stillborn(struct run *run, const struct message *ended)
{
    if (ended->ended.used_pmi || ended->ended.used_pmix ||
        evtimer_pending(run->stillborn_delay, NULL) ||
        !parent_awaits(roster_job(&run->roster, ended->proc.job)))
        return;
    run->stillborn = ended->proc;
    loop_after(run->stillborn_delay, STILLBORN_DELAY_SECONDS);
}

void departures_add(struct run *run, const struct message *message)
{
    struct proc proc = message->proc;
    departures_step(run, proc,
                    (struct run_event){.type = EVENT_RANK_ENDED,
                                       .fate = message->ended.fate,
                                       .number = (int)message->ended.code,
                                       .in_mpi = message->ended.in_mpi});
    if (is_worth_an_event(run, message))
        queue_rank_event(run, *message);
    watch_if_stillborn(run, message);

    /* One departure dooms every fence over the whole job. Other nodes need to know, because a
     * fence comes to us only when all of a node's members have entered it. */
    bool is_first = !roster_find_left(&run->roster, &(struct proc){proc.job, RANK_ALL});
    if (is_first && run->started_nodes.count > 1 && run->lifecycle.state == RUN_ACTIVE)
        links_broadcast(run->links, &(struct message){.type = MESSAGE_RANK_LEFT, .proc = proc});
    roster_mark_left(&run->roster, proc);
    fences_check_members(run->fences);
}

void departures_open(struct run *run)
{
    run->stillborn_delay = loop_timer(run->loop, check_stillborn, run);
    run->rank_event_delay = loop_timer(run->loop, send_rank_events, run);
}

void departures_close(struct run *run)
{
    loop_forget(&run->rank_event_delay);
    loop_forget(&run->stillborn_delay);
    free(run->rank_events);
}
