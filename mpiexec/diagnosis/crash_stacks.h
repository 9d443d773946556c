/* crash_stacks: keeps the stacks that come ahead of the news of a rank's death, until it is known
 * which rank is the cause. */
#pragma once

#include "base/table.h"
#include "mpiexec/diagnosis/report.h"
#include "mpiexec/stdio/console.h"

/* Starts zeroed. */
struct crash_stacks {
    struct table by_proc;
};

void crash_stacks_add(struct crash_stacks *stacks, const struct message *message);

/* Prints the stack of PROC and gives it to REPORT, if there is one that has not been shown. */
void crash_stacks_show(struct crash_stacks *stacks, struct proc proc, struct console *console,
                       struct report *report);
void crash_stacks_free(struct crash_stacks *stacks);
