#include "mpiexec/probation.h"

#include "base/memory.h"
#include "base/text.h"
#include "pmi_wire/extensions.h"

#include <stdlib.h>

struct probation {
    uint32_t job;
    char *failure; /* escaped; NULL while there is hope */
};

static const char *service_of(const struct job_spec *spec)
{
    return job_spec_preput_value(spec, PROBATION_KEY);
}

static void destroy(void *value)
{
    struct probation *probation = value;
    if (probation)
        free(probation->failure);
    free(probation);
}

void probation_begin(struct run *run, const struct job_spec *spec)
{
    if (!service_of(spec))
        return;
    struct probation *probation = memory_zeroed(1, sizeof *probation);
    probation->job = spec->id;
    destroy(table_put(&run->probations, bytes_of(service_of(spec)), probation));
}

static void cancel(struct run *run, struct probation *probation, const char *why)
{
    if (probation->failure)
        return;
    probation->failure = pmi_escape(why);
    links_broadcast(run->links,
                    &(struct message){.type = MESSAGE_CANCEL, .proc = {probation->job, 0}});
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
    if (run->probations.count == 0)
        return false;
    const char *service = service_of(roster_job(&run->roster, event->proc.job));
    struct probation *probation = service ? table_get(&run->probations, bytes_of(service)) : NULL;
    if (!probation)
        return false;
    struct error why;
    describe(event, &why);
    cancel(run, probation, why.text);
    return true;
}

bool probation_serve(struct run *run, struct proc proc, const struct name_request *request)
{
    struct bytes service = bytes_of(request->service);
    struct probation *probation = table_get(&run->probations, service);
    if (!probation)
        return false;
    const char *failure = probation->failure;
    bool is_lookup = request->operation == NAME_LOOKUP;
    run->names.answer(run->names.arg, proc, request->call, is_lookup == (failure != NULL),
                      bytes_of(is_lookup && failure ? failure : ""));
    if (request->operation == NAME_PUBLISH && !failure)
        destroy(table_remove(&run->probations, service));
    else if (request->operation == NAME_UNPUBLISH)
        cancel(run, probation, "its parent has given up");
    return true;
}

void probation_close(struct run *run)
{
    table_free(&run->probations, destroy);
}
