/* command: an app made ready to run on this node: its program found and its environment built,
 * once for all of its ranks. */
#pragma once

#include "hydra_proxy/node/environment.h"
#include "hydra_proxy/node/node.h"
#include "hydra_proxy/ranks/bcast_copies.h"

enum {
    STATUS_NOT_EXECUTABLE = 126,
    STATUS_NOT_FOUND = 127,
};

/* Starts zeroed. */
struct command {
    const struct app *app;
    char *program;
    struct strings argv;
    struct environment env;
    uint32_t failure_status; /* the exit status that the last error calls for */
};

int command_check_directory(const char *wdir, struct error *err);

int command_prepare(struct command *command, const struct node *node, const struct job_spec *spec,
                    const struct app *app, const struct bcast_copies *bcast, struct error *err);

/* Starts the first rank, which shows whether the program can run. PLAN gives its descriptors. */
pid_t command_start(struct command *command, const struct node *node, struct start_plan plan,
                    struct error *err);

/* Begins to start a later one, for process_await. */
struct starting *command_begin(const struct command *command, const struct node *node,
                               struct start_plan plan);
void command_free(struct command *command);
