/* task_tally: how far a run of tasks has come, in numbers and in words. */
#pragma once

#include "base/buffer.h"

/* Starts zeroed, but for the first. */
struct task_tally {
    size_t total;
    size_t earlier; /* that succeeded in an earlier run */
    size_t succeeded;
    size_t failed;
    size_t running;
    double ended_seconds; /* that the tasks took which ended in this run */
};

/* The line for a terminal. The tasks that run have had RUNNING_SECONDS so far, in all. */
void task_tally_write_progress(const struct task_tally *tally, double running_seconds,
                               struct buffer *out);
void task_tally_write_summary(const struct task_tally *tally, struct buffer *out);
