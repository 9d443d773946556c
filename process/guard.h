/* guard: a second process that cleans up if this one is killed. */
#pragma once

#include "base/error.h"

/* Forks, and returns in the child. The parent stays as a subreaper until the child ends, kills
 * all that is left unless the child exited with 0, and exits as the child did. It tells the child
 * of the signals that it gets; see signals_next. */
int guard_start(struct error *err);
