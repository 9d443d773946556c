/* startup: follows the first job until all of its ranks have started, for the progress line, the
 * report and a debugger. */
#pragma once

#include "control/message.h"

struct run;
struct startup;

struct startup *startup_create(struct run *run);
void startup_destroy(struct startup *startup);

void startup_node_up(struct startup *startup, uint32_t node);
void startup_node_wired_up(struct startup *startup, uint32_t node);
int startup_ranks_started(struct startup *startup, const struct message *message,
                          struct error *err);

/* The job is ending, however far it came. */
void startup_end(struct startup *startup);
