/* fd_passing: the first rank of a node passes the shared file to the others, through a socket whose
 * name they can all compute, so that they need no fence.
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
