/* inspect_server: the socket through which `mpiexec --inspect` reaches a running mpiexec. A client
 * sends one byte and gets a report. The name is abstract, so there is no file to leave behind, and
 * ends in random digits, so nobody can take it first. Both ends ask the kernel who the other is. */
#pragma once

#include "base/buffer.h"
#include "base/loop.h"

#include <sys/socket.h>

/* The user's id, the process's id and the digits follow, with a dash after each id. */
#define INSPECT_SERVER_PREFIX "volley-mpiexec-"

struct inspect_server;

/* Calls ASKED when the job's owner wants a report. It opens a moment later, so that a short job
 * pays nothing. */
struct inspect_server *inspect_server_create(struct event_base *loop, loop_callback *asked,
                                             void *arg);
void inspect_server_destroy(struct inspect_server *server);

/* To all who have asked. */
void inspect_server_answer(struct inspect_server *server, struct bytes report);

/* Whether the other end of FD is this user's. *PID becomes its process. */
bool inspect_server_peer_is_ours(int fd, pid_t *pid);

/* Calls bind or connect with the abstract NAME. */
int inspect_server_bind(int fd, const char *name);
int inspect_server_connect(int fd, const char *name);
