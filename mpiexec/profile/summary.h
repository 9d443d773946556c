/* summary: a profile in a few lines of text. */
#pragma once

#include "job/job_table.h"
#include "job/profile.h"
#include "mpiexec/placement/nodes.h"

/* A profile whose calls are sorted, and the run that it is of. */
struct profile_view {
    const struct profile *profile;
    const struct job_table *job_table;
    const struct nodes *nodes;
};

/* Such as "0 to 3". */
void summary_name_pair(const struct profile_pair *pair, struct buffer *out);

/* Appends whole lines, of which all but the first are indented. */
void summary_write(const struct profile_view *view, struct buffer *out);

/* The same without the calls, sizes and pairs, for a page that shows those in full. */
void summary_write_findings(const struct profile_view *view, struct buffer *out);
