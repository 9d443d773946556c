/* dry_run: the table that --dry-run prints. */
#pragma once

#include "job/spec.h"

/* Starts zeroed. */
struct dry_run_table {
    struct dry_run_rank *ranks; /* NULL if nothing is bound */
    uint32_t size;
    uint32_t known;
};

/* CPUS and GPUS are empty for a rank that is not bound. True if that was the last rank. */
bool dry_run_table_add(struct dry_run_table *table, const struct job_spec *spec, uint32_t rank,
                       const char *cpus, const char *gpus);
void dry_run_table_write(const struct dry_run_table *table, const struct job_spec *spec,
                         struct buffer *out);
void dry_run_table_free(struct dry_run_table *table);
