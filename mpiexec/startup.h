/* startup: follows the first job until all of its ranks have started, for the progress line, the
 * report and a debugger. It asks the proxies for the details that these need. */
#pragma once

#include "control/message.h"

struct run;
struct startup;

struct startup *startup_create(struct run *run);
void startup_destroy(struct startup *startup);

void startup_add_milestone(struct startup *startup, const struct message *message);
int startup_add_pids(struct startup *startup, const struct message *message, struct error *err);

/* The job is ending, however far it came. */
void startup_end(struct startup *startup);
