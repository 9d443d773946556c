#include "mpiexec/diagnosis/inspection.h"

#include "base/memory.h"
#include "base/text.h"
#include "mpiexec/diagnosis/census_text.h"
#include "mpiexec/diagnosis/inspect_server.h"
#include "overlay/census_reduce.h"

#include <stdlib.h>
#include <unistd.h>

/* The time between two checks for a deadlock, as a share of --deadlock-after. */
#define CHECK_INTERVAL_SHARE 0.2

enum {
    STATES_MS = 2000,
    STACKS_MS = 15000,
    STACKS_AT_TIME_LIMIT_MS = 3000,
};

enum purpose {
    PURPOSE_NONE,
    PURPOSE_DEADLOCK,
    PURPOSE_INSPECT,
    PURPOSE_TIME_LIMIT,
    PURPOSE_PROVEN_DEADLOCK,
};

struct inspection {
    struct inspection_context context;
    struct inspect_server *inspect_server;
    double started;
    struct event *time_limit;
    bool is_ending;

    enum purpose purpose; /* of the census under way; one that is later in the enum replaces it */
    uint32_t id;
    struct census_reduce *census_reduce;
    struct buffer report;

    double last_exit;
    double next_check;
    bool deadlock_told;
    loop_callback *after_proven_deadlock;
};

static void report_if_deadlocked(struct inspection *inspection, struct census *census)
{
    const struct inspection_context *context = &inspection->context;
    double limit = context->config->deadlock_after;
    if (census->active > 0 || census->quiet_ms / 1e3 < limit ||
        loop_now() - inspection->last_exit < limit || inspection->is_ending ||
        !census_has_all(census, context->job_table))
        return;
    inspection->deadlock_told = true;
    struct buffer text = {0};
    buffer_printf(&text, "deadlock: ");
    census_write_deadlock(census, context->job_table, &text);
    buffer_printf(&text, "\n  the job is left running; 'mpiexec --inspect %d' shows more",
                  getpid());
    console_say(context->console, text.data);
    buffer_free(&text);
}

static void report_proven_deadlock(struct inspection *inspection, struct census *census)
{
    const struct inspection_context *context = &inspection->context;
    struct buffer text = {0};
    buffer_printf(&text, "deadlock: ");
    census_write_deadlock(census, context->job_table, &text);
    console_say(context->console, text.data);
    buffer_free(&text);
    inspection->after_proven_deadlock(context->arg);
}

static void deliver(struct inspection *inspection)
{
    enum purpose purpose = inspection->purpose;
    inspection->purpose = PURPOSE_NONE;
    inspect_server_answer(inspection->inspect_server, buffer_bytes(&inspection->report));
    if (purpose != PURPOSE_TIME_LIMIT)
        return;
    if (inspection->report.len > 0)
        console_print(inspection->context.console, STREAM_STDERR,
                      buffer_bytes(&inspection->report));
    inspection->context.timed_out(inspection->context.arg);
}

static void write_states(struct inspection *inspection, struct census *census)
{
    const struct inspection_context *context = &inspection->context;
    size_t nodes = context->nodes->all.count;
    buffer_printf(&inspection->report, "job %d on %zu node%s, after %.0f s:\n", getpid(), nodes,
                  text_plural(nodes), loop_now() - inspection->started);
    census_write_states(census, context->job_table, &inspection->report);
}

static void on_census(void *arg, enum census_part part, struct census *census)
{
    struct inspection *inspection = arg;
    if (inspection->purpose == PURPOSE_NONE)
        return;
    if (inspection->purpose == PURPOSE_DEADLOCK) {
        inspection->purpose = PURPOSE_NONE;
        report_if_deadlocked(inspection, census);
    } else if (inspection->purpose == PURPOSE_PROVEN_DEADLOCK) {
        inspection->purpose = PURPOSE_NONE;
        report_proven_deadlock(inspection, census);
    } else if (part == CENSUS_STATES) {
        write_states(inspection, census);
    } else {
        census_write_stacks(census, inspection->context.job_table, &inspection->report);
        deliver(inspection);
    }
}

static void begin(struct inspection *inspection, enum purpose purpose, uint32_t stacks_ms)
{
    const struct inspection_context *context = &inspection->context;
    if (purpose <= inspection->purpose)
        return;
    inspection->purpose = purpose;
    buffer_free(&inspection->report);
    census_reduce_destroy(inspection->census_reduce);
    struct census_reduce_context reduce = {context->loop, context->children, context->job_table,
                                           on_census, inspection};
    inspection->census_reduce = census_reduce_begin(
        &reduce, (struct census_request){++inspection->id, {STATES_MS, stacks_ms}});
    for (enum census_part part = 0; part < CENSUS_PART_COUNT; part++)
        census_reduce_add_own(inspection->census_reduce, part, NULL);
}

static void on_asked(void *arg)
{
    begin(arg, PURPOSE_INSPECT, STACKS_MS);
}

static void on_time_limit(void *arg)
{
    struct inspection *inspection = arg;
    const struct inspection_context *context = &inspection->context;
    uint32_t stacks_ms =
        context->config->all_stacks ? INSPECTION_SECONDS_MAX * 1000 : STACKS_AT_TIME_LIMIT_MS;
    if (inspection->is_ending)
        context->timed_out(context->arg);
    else
        begin(inspection, PURPOSE_TIME_LIMIT, stacks_ms);
}

struct inspection *inspection_create(const struct inspection_context *context)
{
    struct inspection *inspection = memory_zeroed(1, sizeof *inspection);
    *inspection = (struct inspection){.context = *context, .started = loop_now()};
    inspection->inspect_server = inspect_server_create(context->loop, on_asked, inspection);
    inspection->time_limit = loop_timer(context->loop, on_time_limit, inspection);
    if (context->config->timeout > 0)
        loop_after(inspection->time_limit, context->config->timeout);
    return inspection;
}

void inspection_destroy(struct inspection *inspection)
{
    if (!inspection)
        return;
    inspect_server_answer(inspection->inspect_server, buffer_bytes(&inspection->report));
    inspect_server_destroy(inspection->inspect_server);
    census_reduce_destroy(inspection->census_reduce);
    loop_forget(&inspection->time_limit);
    buffer_free(&inspection->report);
    free(inspection);
}

void inspection_note_ending(struct inspection *inspection)
{
    inspection->is_ending = true;
}

void inspection_cut_short(struct inspection *inspection)
{
    if (inspection->purpose == PURPOSE_TIME_LIMIT)
        deliver(inspection);
}

void inspection_report_proven_deadlock(struct inspection *inspection, loop_callback *done)
{
    inspection->after_proven_deadlock = done;
    begin(inspection, PURPOSE_PROVEN_DEADLOCK, 0);
}

static void suspect_deadlock(struct inspection *inspection, uint32_t quiet_ms)
{
    double limit = inspection->context.config->deadlock_after;
    double now = loop_now();
    if (limit == 0 || inspection->deadlock_told || quiet_ms / 1e3 < limit ||
        now < inspection->next_check)
        return;
    inspection->next_check = now + limit * CHECK_INTERVAL_SHARE;
    begin(inspection, PURPOSE_DEADLOCK, 0);
}

int inspection_receive(struct inspection *inspection, uint32_t child, const struct message *message,
                       struct error *err)
{
    if (message->type == MESSAGE_CENSUS)
        return census_reduce_add_answer(inspection->census_reduce, child, message, err);
    suspect_deadlock(inspection, message->quiet_ms);
    return 0;
}

void inspection_note_exit(struct inspection *inspection)
{
    inspection->last_exit = loop_now();
}
