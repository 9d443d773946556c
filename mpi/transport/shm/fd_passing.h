/* fd_passing: the first rank of a node passes the shared file to the others, through
 * node_socket.h. A rank in another network namespace also gets sockets for its doorbells.
 *
 * A rank that waits long for another enters a fence after all. The launcher then knows of the
 * wait, and can end the job if the other has exited. The rest learn of that fence and join it. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* Sets *CROWDED, before any rank has FILE, to whether they outnumber the CPUs that they may use. */
int fd_passing_give(int file, bool fenced, bool *crowded, struct error *err);

/* Returns the file. */
int fd_passing_take(bool fenced, struct error *err);
