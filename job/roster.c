#include "job/roster.h"

#include "base/memory.h"

#include <limits.h>
#include <stdlib.h>

struct roster_entry {
    struct job_spec *spec;
    unsigned char *left; /* a bit for each rank; NULL until one leaves */
    uint32_t first_left;
};

void roster_add(struct roster *roster, struct job_spec *spec)
{
    roster->entries = memory_grow(roster->entries, roster->count, sizeof *roster->entries);
    roster->entries[roster->count++] = (struct roster_entry){.spec = spec};
}

void roster_free(struct roster *roster)
{
    for (uint32_t i = 0; i < roster->count; i++) {
        job_spec_destroy(roster->entries[i].spec);
        free(roster->entries[i].left);
    }
    free(roster->entries);
    *roster = (struct roster){0};
}

const struct job_spec *roster_job(const struct roster *roster, uint32_t job)
{
    return job < roster->count ? roster->entries[job].spec : NULL;
}

bool roster_has(const struct roster *roster, struct proc proc)
{
    return proc.job < roster->count && proc.rank < roster->entries[proc.job].spec->map.size;
}

uint32_t roster_node_of(const struct roster *roster, struct proc proc)
{
    return rankmap_node_of(&roster->entries[proc.job].spec->map, proc.rank);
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
    if (!entry->left)
        return false;
    if (member->rank == RANK_ALL)
        member->rank = entry->first_left;
    return entry->left[member->rank / CHAR_BIT] >> member->rank % CHAR_BIT & 1;
}
