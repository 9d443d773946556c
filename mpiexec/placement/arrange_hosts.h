/* arrange_hosts: turns a list of hosts as the user wrote it into the one that ranks are placed on.
 */
#pragma once

#include "mpiexec/placement/placement.h"

/* Does to LIST what the placement's `arrangement` says. */
int arrange_hosts(struct placement *placement, struct hostlist *list, struct error *err);
