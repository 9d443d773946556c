#include "mpiexec/diagnosis/inspection.h"

#include "base/memory.h"
#include "base/text.h"
#include "mpiexec/diagnosis/allocation_end.h"
#include "mpiexec/diagnosis/census_text.h"
#include "mpiexec/diagnosis/inspect_server.h"
#include "mpiexec/diagnosis/mpir.h"
#include "overlay/census_reduce.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

/* The time between two checks for a deadlock, as a share of how long it seems to have lasted. */
#define CHECK_INTERVAL_SHARE 0.2

enum {
    END_DEADLOCK_SECONDS = 60,
    STATES_MS = 2000,
    STACKS_AT_ALLOCATION_END_MS = ALLOCATION_END_NOTICE_SECONDS * 1000 * 2 / 3,
    STACKS_MS = 15000,
    STACKS_AT_TIME_LIMIT_MS = 3000,
};

enum purpose {
    PURPOSE_NONE,
    PURPOSE_LONG_FENCE,
    PURPOSE_EARLY_FINALIZE,
    PURPOSE_DEADLOCK,
    PURPOSE_INSPECT,
    PURPOSE_ALLOCATION_END,
    PURPOSE_PROVEN_DEADLOCK,
    PURPOSE_END_DEADLOCK, /* from here on, the report ends the job */
    PURPOSE_TIME_LIMIT,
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
    enum purpose next_purpose;
    struct event *follow_up;

    struct allocation_end *allocation_end;
    struct buffer last_report; /* from just before Slurm's limit */

    double last_exit;
    double next_check;
    bool deadlock_told;
    double end_after;
    double next_fence_check;
    bool finalize_told;
    loop_callback *after_proven_deadlock;
};

/* 0 is never. Someone at a terminal can look at the job, and end it. */
static double choose_end_after(const struct job_config *config)
{
    if (config->end_deadlock_after >= 0)
        return config->end_deadlock_after;
    if (config->deadlock_after == 0 || isatty(STDIN_FILENO) || isatty(STDOUT_FILENO) ||
        isatty(STDERR_FILENO))
        return 0;
    return MAX(END_DEADLOCK_SECONDS, config->deadlock_after);
}

/* For how long the job has been in a deadlock, or 0. */
static double measure_deadlock(const struct inspection *inspection, const struct census *census)
{
    if (census->active > 0 || inspection->is_ending ||
        !census_has_all(census, inspection->context.job_table))
        return 0;
    return MIN(census->quiet_ms / 1e3, loop_now() - inspection->last_exit);
}

static bool is_notice_due(const struct inspection *inspection, double seconds)
{
    double limit = inspection->context.config->deadlock_after;
    return !inspection->deadlock_told && limit > 0 && seconds >= limit;
}

static bool is_end_due(const struct inspection *inspection, double seconds)
{
    return inspection->end_after > 0 && seconds >= inspection->end_after && !mpir_is_debugged();
}

/* Frees TEXT. */
static void give_notice(struct inspection *inspection, struct buffer *text, bool will_end)
{
    if (will_end)
        buffer_printf(text, "\n  the job is ended once that has lasted %g s",
                      inspection->end_after);
    else
        buffer_printf(text, "\n  the job is left running");
    buffer_printf(text, "; 'mpiexec --inspect %d' shows more", getpid());
    console_say(inspection->context.console, text->data);
    buffer_free(text);
}

/* A census cannot be replaced from its own callback. */
static void follow_with(struct inspection *inspection, enum purpose purpose)
{
    inspection->next_purpose = purpose;
    loop_soon(inspection->follow_up);
}

static void act_on_deadlock(struct inspection *inspection, struct census *census)
{
    double seconds = measure_deadlock(inspection, census);
    bool may_end = census->debugged == 0 && !mpir_is_debugged() && inspection->end_after > 0;
    if (is_notice_due(inspection, seconds)) {
        inspection->deadlock_told = true;
        struct buffer text = {0};
        buffer_printf(&text, "deadlock: ");
        census_write_deadlock(census, inspection->context.job_table, &text);
        give_notice(inspection, &text, may_end);
    }
    if (may_end && is_end_due(inspection, seconds))
        follow_with(inspection, PURPOSE_END_DEADLOCK);
}

/* Our own library says where its ranks wait. Only for another do we have to read stacks. */
static void act_on_long_fence(struct inspection *inspection, const struct census *census)
{
    bool some_run = false;
    for (size_t i = 0; i < census->count; i++) {
        enum census_state state = census->groups[i].state;
        if (state != CENSUS_RUNNING && state != CENSUS_IN_FENCE && state != CENSUS_IN_PMIX &&
            state != CENSUS_EXITED)
            return;
        some_run |= state == CENSUS_RUNNING;
    }
    if (some_run)
        follow_with(inspection, PURPOSE_EARLY_FINALIZE);
}

static void name_early_finalize(struct inspection *inspection, struct census *stacks)
{
    struct buffer text = {0};
    if (inspection->is_ending ||
        !census_write_early_finalize(stacks, inspection->context.job_table, &text))
        return;
    inspection->finalize_told = true;
    give_notice(inspection, &text, false);
}

static void print_report(const struct inspection *inspection, const struct buffer *report)
{
    if (report->len > 0)
        console_print(inspection->context.console, STREAM_STDERR, buffer_bytes(report));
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
    const struct inspection_context *context = &inspection->context;
    enum purpose purpose = inspection->purpose;
    inspection->purpose = PURPOSE_NONE;
    inspect_server_answer(inspection->inspect_server, buffer_bytes(&inspection->report));
    if (purpose == PURPOSE_ALLOCATION_END) {
        buffer_free(&inspection->last_report);
        buffer_append(&inspection->last_report, buffer_bytes(&inspection->report));
    }
    if (purpose < PURPOSE_END_DEADLOCK)
        return;
    print_report(inspection, &inspection->report);
    if (purpose == PURPOSE_END_DEADLOCK)
        context->deadlocked(context->arg);
    else
        context->timed_out(context->arg);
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
        act_on_deadlock(inspection, census);
    } else if (inspection->purpose == PURPOSE_LONG_FENCE) {
        inspection->purpose = PURPOSE_NONE;
        act_on_long_fence(inspection, census);
    } else if (inspection->purpose == PURPOSE_PROVEN_DEADLOCK) {
        inspection->purpose = PURPOSE_NONE;
        report_proven_deadlock(inspection, census);
    } else if (part == CENSUS_STATES) {
        write_states(inspection, census);
    } else if (inspection->purpose == PURPOSE_EARLY_FINALIZE) {
        inspection->purpose = PURPOSE_NONE;
        name_early_finalize(inspection, census);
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

static void on_follow_up(void *arg)
{
    struct inspection *inspection = arg;
    if (!inspection->is_ending)
        begin(inspection, inspection->next_purpose, STACKS_MS);
}

static void on_allocation_end(void *arg, bool is_near)
{
    struct inspection *inspection = arg;
    if (!is_near)
        buffer_free(&inspection->last_report);
    else if (!inspection->is_ending)
        begin(inspection, PURPOSE_ALLOCATION_END, STACKS_AT_ALLOCATION_END_MS);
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
    inspection->follow_up = loop_timer(context->loop, on_follow_up, inspection);
    inspection->end_after = choose_end_after(context->config);
    inspection->allocation_end =
        allocation_end_watch(context->loop, context->starter, on_allocation_end, inspection);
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
    loop_forget(&inspection->follow_up);
    allocation_end_destroy(inspection->allocation_end);
    buffer_free(&inspection->last_report);
    buffer_free(&inspection->report);
    free(inspection);
}

void inspection_note_ending(struct inspection *inspection, int signal)
{
    if (!inspection->is_ending && signal == SIGTERM && inspection->last_report.len > 0) {
        console_say(inspection->context.console, "shortly before Slurm's time limit:");
        print_report(inspection, &inspection->last_report);
    }
    inspection->is_ending = true;
}

void inspection_cut_short(struct inspection *inspection)
{
    if (inspection->purpose >= PURPOSE_END_DEADLOCK)
        deliver(inspection);
}

void inspection_report_proven_deadlock(struct inspection *inspection, loop_callback *done)
{
    inspection->after_proven_deadlock = done;
    begin(inspection, PURPOSE_PROVEN_DEADLOCK, 0);
}

static void suspect_deadlock(struct inspection *inspection, double seconds)
{
    double now = loop_now();
    if (now < inspection->next_check ||
        (!is_notice_due(inspection, seconds) && !is_end_due(inspection, seconds)))
        return;
    inspection->next_check = now + MIN(seconds, END_DEADLOCK_SECONDS) * CHECK_INTERVAL_SHARE;
    begin(inspection, PURPOSE_DEADLOCK, 0);
}

static void suspect_early_finalize(struct inspection *inspection, double seconds)
{
    double now = loop_now();
    if (now < inspection->next_fence_check || inspection->finalize_told ||
        !is_notice_due(inspection, seconds))
        return;
    inspection->next_fence_check = now + seconds / 2;
    begin(inspection, PURPOSE_LONG_FENCE, 0);
}

int inspection_receive(struct inspection *inspection, uint32_t child, const struct message *message,
                       struct error *err)
{
    if (message->type == MESSAGE_CENSUS)
        return census_reduce_add_answer(inspection->census_reduce, child, message, err);
    if (message->type == MESSAGE_LONG_FENCE)
        suspect_early_finalize(inspection, message->quiet_ms / 1e3);
    else
        suspect_deadlock(inspection, message->quiet_ms / 1e3);
    return 0;
}

void inspection_note_exit(struct inspection *inspection)
{
    inspection->last_exit = loop_now();
}
