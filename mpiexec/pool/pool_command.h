/* pool_command: the process that uses a pool. It is forked before the pool has begun, so that it
 * gets our terminal, process group, signals, limits and descriptors as we got them. */
#pragma once

#include "mpiexec/options/job_config.h"

/* Runs in that process, and returns its exit status. */
typedef int pool_body(void *arg);

struct pool_command {
    pid_t pid;  /* 0 once it has been reaped */
    int socket; /* its descendants inherit the other end, so this one ends when they have gone */
};

/* BODY is to run with the variables that lead an mpiexec to the socket POOL_NAME. It is killed if
 * we die. */
int pool_command_fork(struct pool_command *command, const struct job_config *config,
                      const char *pool_name, pool_body *body, void *arg, struct error *err);

/* Lets it run BODY. */
void pool_command_release(const struct pool_command *command);

/* It exits, unless it has been released. */
void pool_command_close(struct pool_command *command);

/* A body that executes the program of the job_config ARG, or the user's shell. */
pool_body pool_command_execute;
