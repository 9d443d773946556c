/* proxy_messages: mpiexec as the root of the tree. It acts on what the proxies send up. */
#pragma once

#include "mpiexec/run/run.h"

int dispatch_open(struct run *run, struct error *err);
void dispatch_close(struct run *run);
