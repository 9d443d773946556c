/* descendants: the processes that descend from this one.
 *
 * A subreaper adopts every orphan below it, so killing its children until it has none ends all
 * of its descendants. Only children are ever killed: nobody else can reap them, so their ids cannot
 * have passed to an unrelated process. */
#pragma once

#include "base/table.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* How long a killed process gets to be gone. Freeing a large memory takes seconds. */
#define DESCENDANTS_KILL_SECONDS 5.0

/* Makes this process a subreaper, unless it already has children. Those came from a program
 * that executed us, and we could not tell their orphans from the job's. */
bool descendants_become_subreaper(void);

/* The ids of our children, or of the processes that WANTED picks. The caller frees them. */
pid_t *descendants_children(size_t *count);
pid_t *descendants_select(bool (*wanted)(pid_t pid, void *arg), void *arg, size_t *count);

/* Kills and reaps until no child is left or DESCENDANTS_KILL_SECONDS have passed. It blocks. */
void descendants_sweep(void);

struct process_status {
    char name[16];
    uint64_t handled; /* bit N-1: it catches signal N */
    bool is_stopped;  /* by a signal or a debugger */
    bool is_traced;
};

/* False if the process has gone. */
bool descendants_read_status(pid_t pid, struct process_status *status);

/* Whether a debugger is attached to PID or to a process below it. */
bool descendants_any_traced(pid_t pid);

/* Whether PID has open a file whose name in /proc/PID/fd is a key of NAMES. */
bool descendants_has_open(pid_t pid, const struct table *names);

enum {
    DESCENDANTS_NOT_DYING = -1
};

/* The wait status with which PID is ending, which the kernel sets before it closes any of its
 * descriptors. 0 also if PID has gone, or if we may not know. */
int descendants_dying_status(pid_t pid);

/* Whether PID is a shell or a wrapper such as time. */
bool descendants_is_wrapper(pid_t pid);

/* The program that PID runs and waits for, if PID is a wrapper. Otherwise PID itself. */
pid_t descendants_unwrap(pid_t pid);
