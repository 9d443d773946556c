/* profiler: mpiexec's part of --profile. It merges what the proxies send, and shows the result. */
#pragma once

#include "mpiexec/diagnosis/report.h"
#include "mpiexec/options/job_config.h"
#include "mpiexec/profile/summary.h"
#include "mpiexec/stdio/console.h"

/* Starts zeroed, and stays so in a run without --profile. */
struct profiler {
    struct profile *profile; /* NULL again once it has been shown */
    const char *page_path;
    FILE *page;
};

/* Creates or empties the page, so that no job runs only to lose it. */
int profiler_open(struct profiler *profiler, const struct job_config *config, struct error *err);
void profiler_close(struct profiler *profiler);

int profiler_add(struct profiler *profiler, struct bytes packed, struct error *err);

/* Prints the summary, gives the figures to REPORT and writes the page. Only the first call acts. */
int profiler_show(struct profiler *profiler, const struct job_table *job_table,
                  const struct nodes *nodes, struct console *console, struct report *report,
                  struct error *err);
