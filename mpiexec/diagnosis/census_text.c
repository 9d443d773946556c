#include "mpiexec/diagnosis/census_text.h"

#include "base/text.h"
#include "pmi_wire/wait_record.h"

#include <stdlib.h>
#include <string.h>

enum {
    STATES_SHOWN = 8,
    STACKS_SHOWN = 5,
    RANKS_WIDTH = 24,
};

struct page {
    const struct census *census;
    const struct job_table *job_table;
    struct buffer *out;
};

/* For one rank, and for several. */
static const char *const verbs[CENSUS_STATE_COUNT][2] = {
    [CENSUS_UNREACHED] = {"has not started", "have not started"},
    [CENSUS_SILENT] = {"unknown", "unknown"},
    [CENSUS_UNSTARTED] = {"has not started", "have not started"},
    [CENSUS_UNINITIALISED] = {"has not initialised MPI", "have not initialised MPI"},
    [CENSUS_STOPPED] = {"is stopped", "are stopped"},
    [CENSUS_RUNNING] = {"is running", "are running"},
    [CENSUS_IN_FENCE] = {"waits in a fence", "wait in a fence"},
    [CENSUS_IN_PMIX] = {"waits in a fence or another PMIx call",
                        "wait in a fence or another PMIx call"},
    [CENSUS_BLOCKED] = {"waits in ", "wait in "},
    [CENSUS_FINALIZED] = {"has finalised MPI", "have finalised MPI"},
    [CENSUS_EXITED] = {"has exited", "have exited"},
    [CENSUS_STACK] = {"", ""},
    [CENSUS_NO_STACK] = {"no stack: ", "no stack: "},
};

static int compare(uint32_t a, uint32_t b)
{
    return (a > b) - (a < b);
}

static int by_rank(const void *left, const void *right)
{
    const struct census_group *a = left;
    const struct census_group *b = right;
    return a->job != b->job ? compare(a->job, b->job)
                            : compare(a->ranks.items[0].first, b->ranks.items[0].first);
}

static int by_size(const void *left, const void *right)
{
    const struct census_group *a = left;
    const struct census_group *b = right;
    return a->count != b->count ? compare(a->count, b->count) : by_rank(a, b);
}

/* Moves the ranks of spawned jobs that have exited to the end, and returns how many groups are
 * left. A long run has many, and they would crowd out those that are stuck. */
static size_t move_exited_to_end(struct census *census)
{
    size_t current = 0;
    for (size_t i = 0; i < census->count; i++) {
        struct census_group group = census->groups[i];
        if (group.job > 0 && group.state == CENSUS_EXITED)
            continue;
        census->groups[i] = census->groups[current];
        census->groups[current++] = group;
    }
    return current;
}

/* Puts at most LIMIT groups first, in the order of their ranks, and returns how many. Where some
 * must go, the largest stays and then the smallest, since the odd ones out are the likely cause. */
static size_t choose(struct census *census, size_t limit)
{
    for (size_t kept = limit; move_exited_to_end(census) > limit && kept-- > 0;)
        census_fold(census, kept);
    struct census_group *groups = census->groups;
    size_t shown = census->count > limit ? move_exited_to_end(census) : census->count;
    if (shown > limit) {
        qsort(groups, shown, sizeof *groups, by_size);
        struct census_group largest = groups[shown - 1];
        groups[shown - 1] = groups[limit - 1];
        groups[limit - 1] = largest;
        shown = limit;
    }
    if (shown > 0)
        qsort(groups, shown, sizeof *groups, by_rank);
    return shown;
}

static uint32_t count_hidden(const struct census *census, size_t shown)
{
    uint32_t count = census->unlisted;
    for (size_t i = shown; i < census->count; i++)
        count += census->groups[i].count;
    return count;
}

static void write_ranks(const struct census_group *group, struct buffer *out)
{
    buffer_printf(out, "rank%s ", text_plural(group->count));
    if (idset_write(&group->ranks, RANKS_WIDTH, out) < group->count)
        buffer_printf(out, " (%u in all)", group->count);
    if (group->job > 0)
        buffer_printf(out, " of spawned job %u", group->job);
}

static void write_peer(const struct page *page, const struct census_group *group)
{
    const struct job_spec *spec = job_table_job(page->job_table, group->job);
    int64_t size = spec ? spec->map.size : 0;
    if (group->peer == WAIT_NONE)
        return;
    if (group->peer == WAIT_ANY)
        buffer_printf(page->out, " for any rank");
    else if (group->peer >= 0)
        buffer_printf(page->out, " for rank %d", group->peer);
    else if (group->offset < 0)
        buffer_printf(page->out, " for various ranks");
    else if (group->offset == 0)
        buffer_printf(page->out, " for themselves");
    else
        buffer_printf(page->out, " for rank%+lld",
                      (long long)(group->offset > size / 2 ? group->offset - size : group->offset));
}

static void write_limit(uint32_t kib, struct buffer *out)
{
    bool is_large = kib >= 10 << 10;
    buffer_printf(out,
                  ", at the limit of %u %s of unreceived messages (MPIR_CVAR_UNEXPECTED_LIMIT)",
                  is_large ? kib >> 10 : kib, is_large ? "MiB" : "KiB");
}

static void write_activity(const struct page *page, const struct census_group *group)
{
    buffer_printf(page->out, "%s%s", verbs[group->state][group->count != 1],
                  text_excerpt(bytes_of(group->text)).text);
    if (group->state == CENSUS_BLOCKED)
        write_peer(page, group);
    if (group->limit_kib > 0)
        write_limit(group->limit_kib, page->out);
}

static void write_envelope(const struct census_group *group, const char *comm, struct buffer *out)
{
    if (!*comm)
        return;
    buffer_printf(out, " (");
    if (group->tag == WAIT_ANY)
        buffer_printf(out, "any tag, ");
    else if (group->tag == CENSUS_VARIOUS)
        buffer_printf(out, "various tags, ");
    else if (group->tag != WAIT_NONE)
        buffer_printf(out, "tag %d, ", group->tag);
    buffer_printf(out, "%s)", group->details_differ ? "various communicators" : comm);
}

/* What the ranks of JOB that are in no fence have failed to do, or "". */
static const char *absence_in(const struct census *census, uint32_t job)
{
    const char *words = "";
    for (size_t i = 0; i < census->count; i++) {
        const struct census_group *group = &census->groups[i];
        if (group->job == job && group->state == CENSUS_IN_FENCE && !*group->detail)
            return "not entered the fence";
        if (group->job == job &&
            (group->state == CENSUS_IN_FENCE || group->state == CENSUS_IN_PMIX))
            words = "not entered a fence";
    }
    return words;
}

static void write_detail(const struct page *page, const struct census_group *group)
{
    struct excerpt detail = text_excerpt(bytes_of(group->detail));
    const char *others = group->details_differ ? " and others" : "";
    const char *absence = absence_in(page->census, group->job);
    if (group->state == CENSUS_BLOCKED)
        write_envelope(group, detail.text, page->out);
    else if (group->state == CENSUS_UNREACHED)
        buffer_printf(page->out, "; still waiting for %s%s", detail.text, others);
    else if (group->state == CENSUS_SILENT)
        buffer_printf(page->out, "; no answer from %s%s", detail.text, others);
    else if (group->state == CENSUS_IN_FENCE && *detail.text)
        buffer_printf(page->out, " of ranks %s%s", detail.text, others);
    else if (group->state == CENSUS_RUNNING && *absence)
        buffer_printf(page->out, ", and %s %s", group->count == 1 ? "has" : "have", absence);
}

static void write_lines(struct census *census, const struct job_table *job_table, size_t limit,
                        struct buffer *out)
{
    struct page page = {census, job_table, out};
    size_t shown = choose(census, limit);
    for (size_t i = 0; i < shown; i++) {
        buffer_printf(out, "  ");
        write_ranks(&census->groups[i], out);
        buffer_printf(out, ": ");
        write_activity(&page, &census->groups[i]);
        write_detail(&page, &census->groups[i]);
        buffer_append_char(out, '\n');
    }
    uint32_t hidden = count_hidden(census, shown);
    if (hidden > 0)
        buffer_printf(out, "  and %u more rank%s, elsewhere\n", hidden, text_plural(hidden));
}

/* A scheduler's nodes become our children only once all of them have checked in. */
static uint64_t count_unheard_of(const struct census *census, const struct job_table *job_table)
{
    uint64_t total = 0;
    for (uint32_t job = 0; job < job_table->count; job++)
        total += job_table_job(job_table, job)->map.size;
    uint32_t counted = count_hidden(census, 0);
    return total > counted ? total - counted : 0;
}

void census_write_states(struct census *census, const struct job_table *job_table,
                         struct buffer *out)
{
    write_lines(census, job_table, STATES_SHOWN, out);
    uint64_t missing = count_unheard_of(census, job_table);
    if (job_table->count == 0)
        buffer_printf(out, "  no rank has started; still waiting for the nodes' hardware\n");
    else if (missing > 0)
        buffer_printf(out, "  %llu rank%s not started; still waiting for the nodes\n",
                      (unsigned long long)missing, missing == 1 ? " has" : "s have");
}

void census_write_stacks(struct census *census, const struct job_table *job_table,
                         struct buffer *out)
{
    if (census->count > 0)
        buffer_printf(out, "stacks:\n");
    write_lines(census, job_table, STACKS_SHOWN, out);
}

void census_write_deadlock(struct census *census, const struct job_table *job_table,
                           struct buffer *out)
{
    /* Ranks that differ only in what this leaves out belong together. */
    struct census plain = {.unlisted = census->unlisted};
    for (size_t i = 0; i < census->count; i++) {
        struct census_group group = census->groups[i];
        group.detail = "";
        group.tag = WAIT_NONE;
        census_merge(&plain, &(struct census){.groups = &group, .count = 1});
    }
    struct page page = {&plain, job_table, out};
    size_t shown = choose(&plain, STATES_SHOWN);
    for (size_t i = 0; i < shown; i++) {
        buffer_printf(out, "%s", i ? "; " : "");
        write_ranks(&plain.groups[i], out);
        buffer_append_char(out, ' ');
        write_activity(&page, &plain.groups[i]);
    }
    if (count_hidden(&plain, shown) > 0)
        buffer_printf(out, "; and %u more", count_hidden(&plain, shown));
    census_free(&plain);
}

/* The MPI call in which a stack ends, or NULL. */
static const char *call_of(const struct census_group *group)
{
    const char *blank = strrchr(group->text, ' ');
    const char *innermost = blank ? blank + 1 : group->text;
    return group->state == CENSUS_STACK && text_after(innermost, "MPI_") ? innermost : NULL;
}

bool census_write_early_finalize(const struct census *stacks, const struct job_table *job_table,
                                 struct buffer *out)
{
    struct census finalizing = {0};
    struct census others = {0};
    bool all_in_mpi = true;
    for (size_t i = 0; i < stacks->count && all_in_mpi; i++) {
        struct census_group group = stacks->groups[i];
        group.text = call_of(&group);
        group.state = CENSUS_BLOCKED;
        group.peer = WAIT_NONE;
        /* A node with many ranks may not have had the time for all. */
        all_in_mpi = group.text || stacks->groups[i].state == CENSUS_NO_STACK;
        if (group.text)
            census_merge(text_equal(group.text, "MPI_Finalize") ? &finalizing : &others,
                         &(struct census){.groups = &group, .count = 1});
    }
    bool found = all_in_mpi && finalizing.count > 0 && others.count > 0;
    if (found) {
        buffer_printf(out, "possible deadlock: ");
        census_write_deadlock(&finalizing, job_table, out);
        buffer_printf(out, ", while ");
        census_write_deadlock(&others, job_table, out);
    }
    census_free(&finalizing);
    census_free(&others);
    return found;
}

bool census_has_all(const struct census *census, const struct job_table *job_table)
{
    return count_unheard_of(census, job_table) == 0;
}
