#include "job/job_table.h"

#include "base/memory.h"

#include <limits.h>
#include <stdlib.h>

struct job_table_entry {
    struct job_spec *spec; /* NULL once it is retired */
    struct rankmap retired_map;
    unsigned char *left; /* a bit for each rank; NULL until one leaves */
    uint32_t first_left;
    uint32_t ended;
    bool is_cancelled;
};

void job_table_add(struct job_table *job_table, struct job_spec *spec)
{
    while (job_table->count <= spec->id) {
        job_table->entries =
            memory_grow(job_table->entries, job_table->count, sizeof *job_table->entries);
        job_table->entries[job_table->count++] = (struct job_table_entry){0};
    }
    job_table->entries[spec->id].spec = spec;
}

void job_table_free(struct job_table *job_table)
{
    for (uint32_t i = 0; i < job_table->count; i++) {
        job_table_retire(job_table, i);
        rankmap_free(&job_table->entries[i].retired_map);
    }
    free(job_table->entries);
    *job_table = (struct job_table){0};
}

const struct job_spec *job_table_job(const struct job_table *job_table, uint32_t job)
{
    static const struct job_spec retired;
    if (job >= job_table->count)
        return NULL;
    return job_table->entries[job].spec ? job_table->entries[job].spec : &retired;
}

const struct rankmap *job_table_map(const struct job_table *job_table, uint32_t job)
{
    const struct job_table_entry *entry = &job_table->entries[job];
    return entry->spec ? &entry->spec->map : &entry->retired_map;
}

bool job_table_has(const struct job_table *job_table, struct proc proc)
{
    return proc.job < job_table->count && proc.rank < job_table_map(job_table, proc.job)->size;
}

uint32_t job_table_node_of(const struct job_table *job_table, struct proc proc)
{
    return rankmap_node_of(job_table_map(job_table, proc.job), proc.rank);
}

void job_table_retire(struct job_table *job_table, uint32_t job)
{
    struct job_table_entry *entry = &job_table->entries[job];
    if (!entry->spec)
        return;
    entry->retired_map = entry->spec->map;
    entry->spec->map = (struct rankmap){0};
    job_spec_destroy(entry->spec);
    free(entry->left);
    entry->spec = NULL;
    entry->left = NULL;
}

bool job_table_is_retired(const struct job_table *job_table, uint32_t job)
{
    return !job_table->entries[job].spec;
}

void job_table_count_end(struct job_table *job_table, uint32_t job)
{
    job_table->entries[job].ended++;
}

uint32_t job_table_running(const struct job_table *job_table, uint32_t job)
{
    return job_table_map(job_table, job)->size - job_table->entries[job].ended;
}

void job_table_mark_cancelled(struct job_table *job_table, uint32_t job)
{
    job_table->entries[job].is_cancelled = true;
}

bool job_table_is_cancelled(const struct job_table *job_table, uint32_t job)
{
    return job_table->entries[job].is_cancelled;
}

void job_table_mark_left(struct job_table *job_table, struct proc proc)
{
    struct job_table_entry *entry = &job_table->entries[proc.job];
    if (!entry->left) {
        entry->left = memory_zeroed(entry->spec->map.size / CHAR_BIT + 1, 1);
        entry->first_left = proc.rank;
    }
    entry->left[proc.rank / CHAR_BIT] |= 1U << proc.rank % CHAR_BIT;
}

bool job_table_find_left(const struct job_table *job_table, struct proc *member)
{
    const struct job_table_entry *entry = &job_table->entries[member->job];
    if (entry->spec && !entry->left)
        return false;
    if (member->rank == RANK_ALL)
        member->rank = entry->first_left;
    return !entry->spec || entry->left[member->rank / CHAR_BIT] >> member->rank % CHAR_BIT & 1;
}
