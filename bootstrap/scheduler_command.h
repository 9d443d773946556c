/* scheduler_command: the command lines with which a scheduler starts proxies. None passes through
 * a shell, except that blaunch and qrsh join their arguments for one. */
#pragma once

#include "base/strings.h"
#include "bootstrap/allocation/allocation.h"
#include "bootstrap/launcher.h"

/* Given to each command. A proxy that has it knows that its environment began as a copy of
 * mpiexec's, and the value says under which command. */
#define STARTED_BY_VARIABLE "VOLLEY_STARTED_BY"

struct scheduler_launch {
    enum launcher_kind kind;
    const char *program;                /* NULL: the scheduler's own command */
    const struct strings *program_args; /* the user's */
    const struct allocation *allocation;
    const struct strings *hosts; /* as the allocation spells them; one, unless Slurm starts them */
    const struct strings *proxy_argv;
};

/* Starts zeroed. */
struct scheduler_command {
    struct strings argv;
    struct strings env;
};

int scheduler_command_make(struct scheduler_command *command, const struct scheduler_launch *launch,
                           struct error *err);
void scheduler_command_free(struct scheduler_command *command);

/* The launcher that goes with SCHEDULER, as far as its commands are installed. */
enum launcher_kind scheduler_launcher(enum scheduler scheduler);
bool scheduler_has_command(const char *name);
