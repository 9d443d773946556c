/* inspect_server: the socket through which `mpiexec --inspect` reaches a running mpiexec. A client
 * sends one byte and gets a report. */
#pragma once

#include "base/buffer.h"
#include "base/loop.h"

/* For user_socket_name. */
#define INSPECT_SERVER_PREFIX "volley-mpiexec-"

struct inspect_server;

/* Calls ASKED when the job's owner wants a report. It opens a moment later, so that a short job
 * pays nothing. */
struct inspect_server *inspect_server_create(struct event_base *loop, loop_callback *asked,
                                             void *arg);
void inspect_server_destroy(struct inspect_server *server);

/* To all who have asked. */
void inspect_server_answer(struct inspect_server *server, struct bytes report);
