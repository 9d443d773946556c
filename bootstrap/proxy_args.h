/* proxy_args: what a proxy that a scheduler starts is told, so that it can check in with mpiexec.
 *
 * It is a command line, which other users can read. So the job's secret is in a munge credential
 * there, or else in the environment or in a file that only our user can read. */
#pragma once

#include "base/strings.h"

#include <stdint.h>

#define PROXY_ARGS_SECRET_VARIABLE "VOLLEY_SECRET"

/* Borrows its strings. Those that do not apply are NULL. */
struct proxy_args {
    const char *address; /* of mpiexec's listener */
    const char *name;    /* of the node; NULL: Slurm tells each proxy its own */
    const char *credential;
    const char *secret_file;
    const char *interface; /* for the proxy's own listener */
    const char *ports;     /* likewise, as "LOW:HIGH" */
    const char *seconds;   /* how long it waits for its setup */
};

/* Appends options for the proxy to ARGV. */
void proxy_args_write(const struct proxy_args *proxy_args, struct strings *argv);

/* False if an option is unknown or has no value, or if there is no address. */
bool proxy_args_read(struct proxy_args *proxy_args, char *const *options);
