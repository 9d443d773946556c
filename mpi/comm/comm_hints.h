/* comm_hints: the info hints of a communicator. */
#pragma once

#include "mpi/object/comm.h"
#include "mpi/object/info.h"

/* Takes the hints that it knows from INFO. Either may be NULL. */
void comm_apply_hints(struct comm *comm, struct info *info);

/* Sets mpi_memory_alloc_kinds in INFO, for COMM or for a window or a file that is made on it. */
void comm_describe_memory_kinds(const struct comm *comm, struct info *info);
