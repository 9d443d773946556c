/* preview: the table that --dry-run prints. */
#pragma once

#include "job/spec.h"

/* Starts zeroed. */
struct preview {
    struct previewed *ranks; /* NULL if nothing is bound */
    uint32_t size;
    uint32_t known;
};

/* CPUS and GPUS are empty for a rank that is not bound. True if that was the last rank. */
bool preview_add(struct preview *preview, const struct job_spec *spec, uint32_t rank,
                 const char *cpus, const char *gpus);
void preview_write(const struct preview *preview, const struct job_spec *spec, struct buffer *out);
void preview_free(struct preview *preview);
