/* report: gathers what --report writes. Every function accepts NULL, for a run without one. */
#pragma once

#include "control/message.h"
#include "mpiexec/diagnosis/json/report_contents.h"
#include "mpiexec/placement/nodes.h"

struct report;

/* Creates or empties the file, so that no job runs only to lose its report. BEGAN is from
 * loop_now. PATH and COMMAND are borrowed. */
struct report *report_open(const char *path, char *const *command, double began, struct error *err);

/* Writes the report and frees it. */
int report_close(struct report *report, int status, struct error *err);

/* The names of NODES are borrowed until the report is closed. */
void report_add_job(struct report *report, const struct job_spec *spec, const struct nodes *nodes);

/* Only the first call for a stage counts. */
void report_end_stage(struct report *report, enum report_stage stage);
void report_set_cause(struct report *report, const char *cause);
void report_set_stack(struct report *report, const char *lines);
void report_set_profile(struct report *report, const struct profile *profile);

/* That rank is no victim, however late it has ended. */
void report_set_culprit(struct report *report, struct proc proc);

void report_rank_started(struct report *report, struct proc proc, uint32_t pid);
void report_rank_placed(struct report *report, const struct message *message);
void report_rank_usage(struct report *report, const struct message *message);
void report_rank_ended(struct report *report, const struct message *message, bool is_victim);
