/* engine_server: joins the engine of --simulate to the event loop and to the ranks' sockets. It
 * ends the job if the engine cannot go on. Each function but the first does nothing with NULL. */
#pragma once

#include "mpiexec/diagnosis/inspection.h"
#include "mpiexec/run/run.h"

struct engine_server;

/* NULL: see ERR. */
struct engine_server *engine_server_create(struct run *run, struct inspection *inspection,
                                           struct error *err);
void engine_server_destroy(struct engine_server *server);

/* Call it before the lifecycle hears of it. A rank that ends well must have been simulated. */
void engine_server_note_exit(struct engine_server *server, const struct message *ended);

/* Says the simulated time, once. */
void engine_server_conclude(struct engine_server *server);
