/* allocation: the nodes that a batch scheduler has given to the job in which we run. It reads
 * variables and files, runs no command, and leaves the starting of proxies to others. */
#pragma once

#include "base/table.h"
#include "bootstrap/hosts/hostlist.h"

enum scheduler {
    SCHEDULER_NONE,
    SCHEDULER_SLURM,
    SCHEDULER_PBS,
    SCHEDULER_LSF,
    SCHEDULER_GRID_ENGINE,
    SCHEDULER_COBALT,
    SCHEDULER_LOADLEVELER,
};

/* Starts zeroed. A host that the scheduler names again is here once, with all its slots. */
struct allocation {
    enum scheduler scheduler;
    struct hostlist hosts; /* in the scheduler's order and spelling, with slots */
    /* For each host: Slurm's het group, its first line in the PBS node file from 0, or its number
     * in a pool. */
    uint32_t *positions;
    bool heterogeneous;
    struct table by_name;
    struct hostlist chosen; /* from the user's own version of the PBS node file, if there is one */
    char *command_variable; /* then: NAME=VALUE, which leads PBS's commands to the original */
    char *slurm_job;        /* see slurm_gres.h; or NULL */
};

/* RMK is NULL to detect the scheduler; "user" or "none" for no allocation; or slurm, pbs, lsf, sge,
 * cobalt or ll, whose absence is then an error. A failure leaves ALLOCATION zeroed. */
int allocation_read(struct allocation *allocation, char *const *envp, const char *rmk,
                    struct error *err);

/* Gives SLOTS more to the host NAME, which keeps the POSITION that it had first. */
int allocation_add(struct allocation *allocation, struct bytes name, uint32_t slots,
                   uint32_t position, struct error *err);

/* False if the user has set a scheduler's variables outside a job, where its commands would fail.
 */
bool allocation_is_in_job(const struct allocation *allocation, char *const *envp);

/* Reads no file. */
enum scheduler allocation_detect(char *const *envp);

/* Whether we run within a scheduler's job, with or without knowing its hosts. */
bool scheduler_is_present(char *const *envp);

/* Ignores case. A short name also finds an FQDN and the reverse, where that is unambiguous. */
bool allocation_find(const struct allocation *allocation, const char *name, size_t *index);

/* NULL if the variable is missing or empty. */
const char *allocation_variable(char *const *envp, const char *name);

const char *scheduler_name(enum scheduler scheduler);
void allocation_free(struct allocation *allocation);
