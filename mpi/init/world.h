/* world: the world model, which lasts from MPI_Init to MPI_Finalize. */
#pragma once

#include <stdbool.h>

bool world_is_open(void);

/* Such as "MPI_THREAD_SINGLE". */
const char *world_thread_level_name(void);
