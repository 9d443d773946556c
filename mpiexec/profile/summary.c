#include "mpiexec/profile/summary.h"

#include "base/text.h"
#include "config.h"
#include "mpiexec/profile/units.h"

enum {
    CALLS_SHOWN = 4,
    PAIRS_SHOWN = 3,
    SIZES_SHOWN = 3,
};

/* These lie outside the run, and would crowd the others out of a short job's list. */
static const char *const starting_calls[] = {"MPI_Init", "MPI_Init_thread", "MPI_Session_init",
                                             NULL};
static const char *const ending_calls[] = {"MPI_Finalize", "MPI_Session_finalize", NULL};

static void write_rank(const struct profile_view *view, struct proc proc, struct buffer *out)
{
    buffer_printf(out, "rank %u", proc.rank);
    if (proc.job > 0)
        buffer_printf(out, " of spawned job %u", proc.job);
    if (!job_table_has(view->job_table, proc))
        return;
    const char *host = nodes_name(view->nodes, job_table_node_of(view->job_table, proc));
    buffer_printf(out, " on %s", host);
}

static void write_ranks(uint64_t count, struct buffer *out)
{
    buffer_printf(out, "%s rank%s", units_count(count).text, text_plural(count));
}

static uint64_t time_in(const struct profile *profile, const char *const *names)
{
    uint64_t time = 0;
    for (size_t i = 0; i < profile->call_count; i++) {
        if (text_is_among(profile->calls[i].name, names))
            time += profile->calls[i].time;
    }
    return time;
}

static void write_run(const struct profile *profile, struct buffer *out)
{
    uint64_t ranks = profile->sums.counted_ranks;
    buffer_printf(out, "profile of ");
    write_ranks(ranks, out);
    if (ranks > 0)
        buffer_printf(out, ": a mean run of %s, plus %s to initialise and %s to finalise",
                      units_time(profile->sums.run_time / ranks).text,
                      units_time(time_in(profile, starting_calls) / ranks).text,
                      units_time(time_in(profile, ending_calls) / ranks).text);
    buffer_append_char(out, '\n');
}

static void write_shares(const struct profile_view *view, struct buffer *out)
{
    const struct profile *profile = view->profile;
    const struct profile_extreme *least = &profile->extremes[LEAST_IN_MPI];
    const struct profile_extreme *most = &profile->extremes[MOST_IN_MPI];
    if (!most->exists)
        return;
    buffer_printf(out, "  in MPI       %s of the run",
                  units_share(profile->sums.mpi_time, profile->sums.run_time).text);
    if (profile->sums.counted_ranks > 1) {
        buffer_printf(out, ", from %s (", units_share(SHARE_UNIT - least->value, SHARE_UNIT).text);
        write_rank(view, least->proc, out);
        buffer_printf(out, ") to %s (", units_share(most->value, SHARE_UNIT).text);
        write_rank(view, most->proc, out);
        buffer_append_char(out, ')');
    }
    buffer_append_char(out, '\n');
}

static void write_straggler(const struct profile_view *view, struct buffer *out)
{
    const struct profile *profile = view->profile;
    const struct profile_extreme *longest = &profile->extremes[LONGEST_OUTSIDE];
    if (!longest->exists || profile->sums.counted_ranks < 2)
        return;
    buffer_printf(out, "  waited for   ");
    if (profile_has_straggler(profile)) {
        write_rank(view, longest->proc, out);
        buffer_printf(out, ": ");
    } else {
        buffer_printf(out, "no one rank: at most ");
    }
    buffer_printf(out, "%s outside MPI, against a mean of %s for the others\n",
                  units_time(longest->value).text,
                  units_time(profile_others_outside(profile)).text);
}

static void write_open_calls(const struct profile *profile, struct buffer *out)
{
    size_t shown = 0;
    for (size_t i = 0; i < profile->call_count; i++) {
        const struct profile_call *call = &profile->calls[i];
        if (call->open_ranks == 0)
            continue;
        buffer_printf(out, "%s%s (", shown++ ? ", " : "  ended in     ", call->name);
        write_ranks(call->open_ranks, out);
        buffer_append_char(out, ')');
    }
    if (shown)
        buffer_append_char(out, '\n');
}

static void write_calls(const struct profile *profile, struct buffer *out)
{
    size_t shown = 0;
    for (size_t i = 0; i < profile->call_count && shown < CALLS_SHOWN; i++) {
        const struct profile_call *call = &profile->calls[i];
        if (text_is_among(call->name, starting_calls) || text_is_among(call->name, ending_calls))
            continue;
        buffer_printf(out, "  %-12s %-20s %6s %9s %13s call%s", shown++ ? "" : "top calls",
                      call->name, units_share(call->time, profile->sums.run_time).text,
                      units_time(call->time).text, units_count(call->count).text,
                      text_plural(call->count));
        if (call->bytes > 0)
            buffer_printf(out, "%*s", 11 + (call->count == 1), units_bytes(call->bytes).text);
        buffer_append_char(out, '\n');
    }
}

/* The commonest classes, the commonest first. */
static void write_sizes(const char *heading, const uint64_t *sizes, struct buffer *out)
{
    uint64_t left[SIZE_CLASSES];
    uint64_t total = 0;
    for (int i = 0; i < SIZE_CLASSES; i++) {
        left[i] = sizes[i];
        total += sizes[i];
    }
    if (total == 0)
        return;
    buffer_printf(out, "  %-12s %s", heading, units_count(total).text);
    for (int shown = 0; shown < SIZES_SHOWN; shown++) {
        int best = 0;
        for (int i = 1; i < SIZE_CLASSES; i++)
            best = left[i] > left[best] ? i : best;
        if (left[best] == 0)
            break;
        buffer_printf(out, "%s %s of %s", shown ? "," : ":", units_share(left[best], total).text,
                      units_bytes(profile_size_class_start(best)).text);
        if (best == SIZE_CLASSES - 1)
            buffer_printf(out, " or more");
        else if (best > 1)
            buffer_printf(out, " to %s", units_bytes(profile_size_class_start(best + 1)).text);
        left[best] = 0;
    }
    buffer_append_char(out, '\n');
}

void summary_name_pair(const struct profile_pair *pair, struct buffer *out)
{
    buffer_printf(out, "%u to %u", pair->from.rank, pair->to);
    if (pair->from.job > 0)
        buffer_printf(out, " of spawned job %u", pair->from.job);
}

static void write_pairs(const struct profile *profile, struct buffer *out)
{
    for (size_t i = 0; i < profile->pair_count && i < PAIRS_SHOWN; i++) {
        const struct profile_pair *pair = &profile->pairs[i];
        buffer_printf(out, "%s", i ? ", " : "  top pairs    ");
        summary_name_pair(pair, out);
        buffer_printf(out, " (%s)", units_bytes(pair->bytes).text);
    }
    if (profile->pair_count > 0)
        buffer_append_char(out, '\n');
}

static void write_memory(const struct profile_view *view, struct buffer *out)
{
    const struct profile_extreme *most = &view->profile->extremes[MOST_MEMORY];
    if (!most->exists)
        return;
    buffer_printf(out, "  peak memory  %s (", units_bytes(most->value).text);
    write_rank(view, most->proc, out);
    buffer_printf(out, "), %s in all\n", units_bytes(view->profile->sums.memory).text);
}

static void write_omission(uint64_t ranks, const char *why, struct buffer *out)
{
    if (ranks == 0)
        return;
    buffer_printf(out, "  left out     ");
    write_ranks(ranks, out);
    buffer_printf(out, "%s\n", why);
}

static void write_omissions(const struct profile_view *view, struct buffer *out)
{
    const struct profile_sums *sums = &view->profile->sums;
    struct buffer why = {0};
    buffer_printf(&why, sums->uncounted_ranks > 1 ? ", such as " : ", ");
    write_rank(view, view->profile->extremes[FIRST_UNCOUNTED].proc, &why);
    buffer_printf(&why, ": MPI was never initialised, or is %s",
                  HAVE_GLIBC ? "linked statically, or is a library that we cannot wrap"
                             : "not Volley's, and wrapping another library needs glibc");
    write_omission(sums->uncounted_ranks, buffer_text(&why), out);
    buffer_free(&why);

    uint64_t all = 0;
    for (uint32_t job = 0; job < view->job_table->count; job++)
        all += job_table_map(view->job_table, job)->size;
    uint64_t heard = sums->counted_ranks + sums->uncounted_ranks;
    write_omission(all > heard ? all - heard : 0, ": not started, or on a node that was lost", out);
    write_omission(sums->ranks_with_other_processes,
                   " ran several MPI processes, and only the first of each is counted", out);
    write_omission(sums->ranks_with_more_peers,
                   " had too many peers to count each, so a top pair may be missing", out);
}

static void write_lines(const struct profile_view *view, bool has_details, struct buffer *out)
{
    const struct profile *profile = view->profile;
    write_run(profile, out);
    write_shares(view, out);
    write_straggler(view, out);
    write_open_calls(profile, out);
    if (has_details) {
        write_calls(profile, out);
        write_sizes("messages", profile->sums.sizes[TRAFFIC_MESSAGE], out);
        write_sizes("collectives", profile->sums.sizes[TRAFFIC_COLLECTIVE], out);
        write_pairs(profile, out);
    }
    write_memory(view, out);
    write_omissions(view, out);
}

void summary_write(const struct profile_view *view, struct buffer *out)
{
    write_lines(view, true, out);
}

void summary_write_findings(const struct profile_view *view, struct buffer *out)
{
    write_lines(view, false, out);
}
