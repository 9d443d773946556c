#include "mpiexec/run/pending_spawn.h"

#include "base/memory.h"
#include "base/text.h"
#include "pmi_wire/extensions.h"

#include <stdlib.h>

struct pending_spawn {
    struct pending_spawn *next;
    uint32_t job;
    uint32_t unstarted;
    struct proc parent;
    uint32_t call;
    char *service; /* the name under which our own library asks about it, or NULL */
    char *failure; /* escaped, until the library has looked it up; NULL if it has not failed */
};

static void end(struct pending_spawns *spawns, struct pending_spawn *spawn)
{
    struct pending_spawn **link = &spawns->first;
    while (*link != spawn)
        link = &(*link)->next;
    *link = spawn->next;
    free(spawn->service);
    free(spawn->failure);
    free(spawn);
}

/* NULL also if it has failed. */
static struct pending_spawn *pending_spawn_of(const struct pending_spawns *spawns, uint32_t job)
{
    struct pending_spawn *spawn = spawns->first;
    while (spawn && (spawn->failure || spawn->job != job))
        spawn = spawn->next;
    return spawn;
}

/* JOB_NAME is NULL for a refusal. */
static void answer_parent(const struct run *run, const struct pending_spawn *spawn,
                          const char *job_name)
{
    run_reply(run, spawn->parent, spawn->call, job_name, bytes_of(job_name ? job_name : ""));
}

/* Other libraries have no way to pass on the reason, so we print it. */
static void tell_of_failure(struct pending_spawns *spawns, struct pending_spawn *spawn,
                            const char *why)
{
    struct run *run = spawns->run;
    if (spawn->service) {
        spawn->failure = pmi_escape(why);
        return;
    }
    struct proc parent = spawn->parent;
    struct error text;
    error_set(&text, "%s cannot spawn: %s",
              run_event_name_rank(parent, run_host_of(run, parent)).text, why);
    console_say(run->console, text.text);
    answer_parent(run, spawn, NULL);
    end(spawns, spawn);
}

/* Its ranks no longer count, so those on a node that never came up need not be heard from. */
static void cancel(struct pending_spawns *spawns, struct pending_spawn *spawn, const char *why)
{
    struct run *run = spawns->run;
    uint32_t job = spawn->job;
    tell_of_failure(spawns, spawn, why);
    int running = (int)job_table_running(&run->job_table, job);
    job_table_mark_cancelled(&run->job_table, job);
    run_retire_job(run, job);
    run_step(run,
             (struct run_event){.type = EVENT_RANKS_DROPPED, .proc.job = job, .number = running});
}

void pending_spawn_begin(struct pending_spawns *spawns, const struct job_spec *spec, uint32_t call,
                         const char *refusal)
{
    const char *service = job_spec_preput_value(spec, PENDING_SPAWN_KEY);
    struct pending_spawn *spawn = memory_zeroed(1, sizeof *spawn);
    *spawn = (struct pending_spawn){
        .next = spawns->first,
        .job = spec->id,
        .unstarted = spec->map.size,
        .parent = spec->parent,
        .call = call,
        .service = service ? text_copy(service) : NULL,
    };
    spawns->first = spawn;
    if (service)
        answer_parent(spawns->run, spawn, refusal ? NULL : spec->name);
    if (refusal)
        tell_of_failure(spawns, spawn, refusal);
}

void pending_spawn_ranks_started(struct pending_spawns *spawns, uint32_t job, uint32_t count)
{
    struct pending_spawn *spawn = pending_spawn_of(spawns, job);
    if (!spawn || spawn->service || (spawn->unstarted -= count) > 0)
        return;
    answer_parent(spawns->run, spawn, job_table_job(&spawns->run->job_table, job)->name);
    end(spawns, spawn);
}

void pending_spawn_fail_on(struct pending_spawns *spawns, const struct idset *nodes,
                           const char *why)
{
    for (struct pending_spawn *spawn = spawns->first, *next; spawn; spawn = next) {
        next = spawn->next;
        if (!spawn->failure &&
            rankmap_count_on(job_table_map(&spawns->run->job_table, spawn->job), nodes))
            cancel(spawns, spawn, why);
    }
}

static void describe(const struct run_event *event, struct error *text)
{
    struct rank_name who = run_event_name_rank(event->proc, event->host);
    bool has_ended = event->type == EVENT_RANK_ENDED && event->fate != RANK_HUNG_UP;
    if (has_ended || event->type == EVENT_RANK_FAILED)
        run_event_describe(event, " before it had connected", true, text);
    else if (event->type == EVENT_RANK_ABORTED)
        error_set(text, "%s aborted with code %d", who.text, event->number);
    else
        error_set(text, "%s left before it had connected", who.text);
}

bool pending_spawn_absorbs(struct pending_spawns *spawns, const struct run_event *event)
{
    struct pending_spawn *spawn = pending_spawn_of(spawns, event->proc.job);
    /* Only our own library's children are known to have to connect. */
    if (spawn && (spawn->service || event->type == EVENT_RANK_FAILED)) {
        struct error why;
        describe(event, &why);
        cancel(spawns, spawn, why.text);
    }
    return job_table_is_cancelled(&spawns->run->job_table, event->proc.job);
}

bool pending_spawn_serve(struct pending_spawns *spawns, struct proc proc,
                         const struct name_request *request)
{
    struct pending_spawn *spawn = spawns->first;
    while (spawn && !(spawn->service && text_equal(spawn->service, request->service)))
        spawn = spawn->next;
    if (!spawn)
        return false;
    const char *failure = spawn->failure;
    bool is_lookup = request->operation == NAME_LOOKUP;
    bool ok = is_lookup == (failure != NULL);
    run_reply(spawns->run, proc, request->call, ok, bytes_of(is_lookup && failure ? failure : ""));
    bool gives_up = request->operation == NAME_UNPUBLISH;
    if (gives_up && !failure)
        cancel(spawns, spawn, "its parent has given up");
    if (ok || gives_up)
        end(spawns, spawn);
    return true;
}

void pending_spawn_free(struct pending_spawns *spawns)
{
    while (spawns->first)
        end(spawns, spawns->first);
}
