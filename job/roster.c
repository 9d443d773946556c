#include "job/roster.h"

#include "base/memory.h"

#include <limits.h>
#include <stdlib.h>

struct roster_entry {
    struct job_spec *spec; /* NULL once it is retired */
    struct rankmap retired_map;
    unsigned char *left; /* a bit for each rank; NULL until one leaves */
    uint32_t first_left;
    uint32_t ended;
    bool is_cancelled;
};

void roster_add(struct roster *roster, struct job_spec *spec)
{
    while (roster->count <= spec->id) {
        roster->entries = memory_grow(roster->entries, roster->count, sizeof *roster->entries);
        roster->entries[roster->count++] = (struct roster_entry){0};
    }
    roster->entries[spec->id].spec = spec;
}

void roster_free(struct roster *roster)
{
    for (uint32_t i = 0; i < roster->count; i++) {
        roster_retire(roster, i);
        rankmap_free(&roster->entries[i].retired_map);
    }
    free(roster->entries);
    *roster = (struct roster){0};
}

const struct job_spec *roster_job(const struct roster *roster, uint32_t job)
{
    static const struct job_spec retired;
    if (job >= roster->count)
        return NULL;
    return roster->entries[job].spec ? roster->entries[job].spec : &retired;
}

const struct rankmap *roster_map(const struct roster *roster, uint32_t job)
{
    const struct roster_entry *entry = &roster->entries[job];
    return entry->spec ? &entry->spec->map : &entry->retired_map;
}

bool roster_has(const struct roster *roster, struct proc proc)
{
    return proc.job < roster->count && proc.rank < roster_map(roster, proc.job)->size;
}

uint32_t roster_node_of(const struct roster *roster, struct proc proc)
{
    return rankmap_node_of(roster_map(roster, proc.job), proc.rank);
}

void roster_retire(struct roster *roster, uint32_t job)
{
    struct roster_entry *entry = &roster->entries[job];
    if (!entry->spec)
        return;
    entry->retired_map = entry->spec->map;
    entry->spec->map = (struct rankmap){0};
    job_spec_destroy(entry->spec);
    free(entry->left);
    entry->spec = NULL;
    entry->left = NULL;
}

bool roster_is_retired(const struct roster *roster, uint32_t job)
{
    return !roster->entries[job].spec;
}

void roster_count_end(struct roster *roster, uint32_t job)
{
    roster->entries[job].ended++;
}

uint32_t roster_running(const struct roster *roster, uint32_t job)
{
    return roster_map(roster, job)->size - roster->entries[job].ended;
}

void roster_mark_cancelled(struct roster *roster, uint32_t job)
{
    roster->entries[job].is_cancelled = true;
}

bool roster_is_cancelled(const struct roster *roster, uint32_t job)
{
    return roster->entries[job].is_cancelled;
}

void roster_mark_left(struct roster *roster, struct proc proc)
{
    struct roster_entry *entry = &roster->entries[proc.job];
    if (!entry->left) {
        entry->left = memory_zeroed(entry->spec->map.size / CHAR_BIT + 1, 1);
        entry->first_left = proc.rank;
    }
    entry->left[proc.rank / CHAR_BIT] |= 1U << proc.rank % CHAR_BIT;
}

bool roster_find_left(const struct roster *roster, struct proc *member)
{
    const struct roster_entry *entry = &roster->entries[member->job];
    if (entry->spec && !entry->left)
        return false;
    if (member->rank == RANK_ALL)
        member->rank = entry->first_left;
    return !entry->spec || entry->left[member->rank / CHAR_BIT] >> member->rank % CHAR_BIT & 1;
}
