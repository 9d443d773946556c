#include "mpiexec/probation.h"

#include "base/memory.h"
#include "base/text.h"
#include "mpiexec/departures.h"
#include "pmi_wire/extensions.h"

#include <stdlib.h>

struct probation {
    struct probation *next;
    uint32_t job;
    uint32_t unstarted;
    struct proc parent;
    uint32_t call;
    char *service; /* by which our own library follows it, or NULL */
    char *failure; /* escaped, until the library has looked it up; NULL while there is hope */
};

static void end(struct run *run, struct probation *probation)
{
    struct probation **link = &run->probations;
    while (*link != probation)
        link = &(*link)->next;
    *link = probation->next;
    free(probation->service);
    free(probation->failure);
    free(probation);
}

/* NULL also if it has failed. */
static struct probation *probation_of(const struct run *run, uint32_t job)
{
    struct probation *probation = run->probations;
    while (probation && (probation->failure || probation->job != job))
        probation = probation->next;
    return probation;
}

/* JOB_NAME is NULL for a refusal. */
static void answer_parent(const struct run *run, const struct probation *probation,
                          const char *job_name)
{
    run->names.answer(run->names.arg, probation->parent, probation->call, job_name,
                      bytes_of(job_name ? job_name : ""));
}

/* Other libraries have no place for the reason, so we say it. */
static void tell_of_failure(struct run *run, struct probation *probation, const char *why)
{
    if (probation->service) {
        probation->failure = pmi_escape(why);
        return;
    }
    struct proc parent = probation->parent;
    struct error text;
    error_set(&text, "%s cannot spawn: %s",
              lifecycle_name_rank(parent, run_host_of(run, parent)).text, why);
    console_say(run->console, text.text);
    answer_parent(run, probation, NULL);
    end(run, probation);
}

static void cancel(struct run *run, struct probation *probation, const char *why)
{
    uint32_t job = probation->job;
    tell_of_failure(run, probation, why);
    departures_cancel_job(run, job);
}

void probation_begin(struct run *run, const struct job_spec *spec, uint32_t call,
                     const char *refusal)
{
    const char *service = job_spec_preput_value(spec, PROBATION_KEY);
    struct probation *probation = memory_zeroed(1, sizeof *probation);
    *probation = (struct probation){
        .next = run->probations,
        .job = spec->id,
        .unstarted = spec->map.size,
        .parent = spec->parent,
        .call = call,
        .service = service ? text_copy(service) : NULL,
    };
    run->probations = probation;
    if (service)
        answer_parent(run, probation, refusal ? NULL : spec->name);
    if (refusal)
        tell_of_failure(run, probation, refusal);
}

void probation_ranks_started(struct run *run, uint32_t job, uint32_t count)
{
    struct probation *probation = probation_of(run, job);
    if (!probation || probation->service || (probation->unstarted -= count) > 0)
        return;
    answer_parent(run, probation, roster_job(&run->roster, job)->name);
    end(run, probation);
}

void probation_fail_on(struct run *run, const struct nodeset *nodes, const char *why)
{
    for (struct probation *probation = run->probations, *next; probation; probation = next) {
        next = probation->next;
        if (!probation->failure &&
            rankmap_count_on(roster_map(&run->roster, probation->job), nodes))
            cancel(run, probation, why);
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

bool probation_absorbs(struct run *run, const struct run_event *event)
{
    struct probation *probation = probation_of(run, event->proc.job);
    /* Only our own library's children are known to have to connect. */
    if (probation && (probation->service || event->type == EVENT_RANK_FAILED)) {
        struct error why;
        describe(event, &why);
        cancel(run, probation, why.text);
    }
    return roster_is_cancelled(&run->roster, event->proc.job);
}

bool probation_serve(struct run *run, struct proc proc, const struct name_request *request)
{
    struct probation *probation = run->probations;
    while (probation && !(probation->service && text_equal(probation->service, request->service)))
        probation = probation->next;
    if (!probation)
        return false;
    const char *failure = probation->failure;
    bool is_lookup = request->operation == NAME_LOOKUP;
    bool ok = is_lookup == (failure != NULL);
    run->names.answer(run->names.arg, proc, request->call, ok,
                      bytes_of(is_lookup && failure ? failure : ""));
    bool gives_up = request->operation == NAME_UNPUBLISH;
    if (gives_up && !failure)
        cancel(run, probation, "its parent has given up");
    if (ok || gives_up)
        end(run, probation);
    return true;
}

void probation_close(struct run *run)
{
    while (run->probations)
        end(run, run->probations);
}
