#include "mpiexec/run/pending_spawn.h"

#include "base/memory.h"
#include "base/text.h"
#include "mpiexec/run/rank_exit.h"
#include "pmi_wire/extensions.h"

#include <stdlib.h>

struct pending_spawn {
    struct pending_spawn *next;
    uint32_t job;
    uint32_t unstarted;
    struct proc parent;
    uint32_t call;
    char *service; /* by which our own library follows it, or NULL */
    char *failure; /* escaped, until the library has looked it up; NULL while there is hope */
};

static void end(struct run *run, struct pending_spawn *spawn)
{
    struct pending_spawn **link = &run->pending_spawns;
    while (*link != spawn)
        link = &(*link)->next;
    *link = spawn->next;
    free(spawn->service);
    free(spawn->failure);
    free(spawn);
}

/* NULL also if it has failed. */
static struct pending_spawn *pending_spawn_of(const struct run *run, uint32_t job)
{
    struct pending_spawn *spawn = run->pending_spawns;
    while (spawn && (spawn->failure || spawn->job != job))
        spawn = spawn->next;
    return spawn;
}

/* JOB_NAME is NULL for a refusal. */
static void answer_parent(const struct run *run, const struct pending_spawn *spawn,
                          const char *job_name)
{
    run->names.answer(run->names.arg, spawn->parent, spawn->call, job_name,
                      bytes_of(job_name ? job_name : ""));
}

/* Other libraries have no place for the reason, so we say it. */
static void tell_of_failure(struct run *run, struct pending_spawn *spawn, const char *why)
{
    if (spawn->service) {
        spawn->failure = pmi_escape(why);
        return;
    }
    struct proc parent = spawn->parent;
    struct error text;
    error_set(&text, "%s cannot spawn: %s",
              lifecycle_name_rank(parent, run_host_of(run, parent)).text, why);
    console_say(run->console, text.text);
    answer_parent(run, spawn, NULL);
    end(run, spawn);
}

static void cancel(struct run *run, struct pending_spawn *spawn, const char *why)
{
    uint32_t job = spawn->job;
    tell_of_failure(run, spawn, why);
    rank_exit_cancel_job(run, job);
}

void pending_spawn_begin(struct run *run, const struct job_spec *spec, uint32_t call,
                         const char *refusal)
{
    const char *service = job_spec_preput_value(spec, PENDING_SPAWN_KEY);
    struct pending_spawn *spawn = memory_zeroed(1, sizeof *spawn);
    *spawn = (struct pending_spawn){
        .next = run->pending_spawns,
        .job = spec->id,
        .unstarted = spec->map.size,
        .parent = spec->parent,
        .call = call,
        .service = service ? text_copy(service) : NULL,
    };
    run->pending_spawns = spawn;
    if (service)
        answer_parent(run, spawn, refusal ? NULL : spec->name);
    if (refusal)
        tell_of_failure(run, spawn, refusal);
}

void pending_spawn_ranks_started(struct run *run, uint32_t job, uint32_t count)
{
    struct pending_spawn *spawn = pending_spawn_of(run, job);
    if (!spawn || spawn->service || (spawn->unstarted -= count) > 0)
        return;
    answer_parent(run, spawn, job_table_job(&run->job_table, job)->name);
    end(run, spawn);
}

void pending_spawn_fail_on(struct run *run, const struct nodeset *nodes, const char *why)
{
    for (struct pending_spawn *spawn = run->pending_spawns, *next; spawn; spawn = next) {
        next = spawn->next;
        if (!spawn->failure && rankmap_count_on(job_table_map(&run->job_table, spawn->job), nodes))
            cancel(run, spawn, why);
    }
}

static void describe(const struct run_event *event, struct error *text)
{
    struct rank_name who = lifecycle_name_rank(event->proc, event->host);
    if (event->type == EVENT_RANK_FAILED)
        error_set(text, "%s: %s", who.text, event->text);
    else if (event->type == EVENT_RANK_ABORTED)
        error_set(text, "%s aborted with code %d", who.text, event->number);
    else if (event->type != EVENT_RANK_ENDED || event->fate == RANK_HUNG_UP)
        error_set(text, "%s left before it had connected", who.text);
    else
        error_set(text, "%s %s %d before it had connected", who.text,
                  event->fate == RANK_KILLED ? "was killed by signal" : "exited with status",
                  event->number);
}

bool pending_spawn_absorbs(struct run *run, const struct run_event *event)
{
    struct pending_spawn *spawn = pending_spawn_of(run, event->proc.job);
    /* Only our own library's children are known to have to connect. */
    if (spawn && (spawn->service || event->type == EVENT_RANK_FAILED)) {
        struct error why;
        describe(event, &why);
        cancel(run, spawn, why.text);
    }
    return job_table_is_cancelled(&run->job_table, event->proc.job);
}

bool pending_spawn_serve(struct run *run, struct proc proc, const struct name_request *request)
{
    struct pending_spawn *spawn = run->pending_spawns;
    while (spawn && !(spawn->service && text_equal(spawn->service, request->service)))
        spawn = spawn->next;
    if (!spawn)
        return false;
    const char *failure = spawn->failure;
    bool is_lookup = request->operation == NAME_LOOKUP;
    bool ok = is_lookup == (failure != NULL);
    run->names.answer(run->names.arg, proc, request->call, ok,
                      bytes_of(is_lookup && failure ? failure : ""));
    bool gives_up = request->operation == NAME_UNPUBLISH;
    if (gives_up && !failure)
        cancel(run, spawn, "its parent has given up");
    if (ok || gives_up)
        end(run, spawn);
    return true;
}

void pending_spawn_close(struct run *run)
{
    while (run->pending_spawns)
        end(run, run->pending_spawns);
}
