/* proxy_command: the command with which a scheduler starts proxies that can call us back. It gets
 * the job's secret to them by the best way that there is: munge, srun's environment, or a file.
 * The options of srun and its like are added by bootstrap/scheduler_command.c. */
#pragma once

#include "base/loop.h"
#include "bootstrap/scheduler_command.h"
#include "mpiexec/options/job_config.h"
#include "mpiexec/scheduler/secret_file.h"
#include "overlay/job_secret.h"

/* How a launch goes through a scheduler. All of these are borrowed. */
struct scheduler_config {
    struct event_base *loop;
    const struct starter *starter;
    const struct job_config *config;
    const struct allocation *allocation;
    enum launcher_kind kind;
    const char *proxy_path;
};

struct proxy_command {
    const struct scheduler_config *config;
    struct job_secret secret;
    bool without_munge;
    struct secret_file *file;
};

/* Makes the secret. Borrows CONFIG. */
int proxy_command_open(struct proxy_command *maker, const struct scheduler_config *config,
                       struct error *err);

/* For proxies on HOSTS that are to call ADDRESS. The caller frees COMMAND, whatever the result. */
int proxy_command_make(struct proxy_command *maker, const char *address,
                       const struct strings *hosts, struct scheduler_command *command,
                       struct error *err);

/* No proxy of the commands so far is still expected, so their secret need not be kept ready. */
void proxy_command_remove_secret_file(struct proxy_command *maker);
