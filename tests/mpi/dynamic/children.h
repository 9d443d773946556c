/* children: this same program, spawned to run one of its bare cases. */
#pragma once

#include "tests/mpi/case.h"

char *own_program(void);

/* Runs the bare case NAME in COUNT children. */
MPI_Comm spawn_case(const char *name, int count, MPI_Info info, int root, MPI_Comm comm);

/* For a bare case: MPI_Init, after which `rank` and `size` are set. Returns the parents, if any. */
MPI_Comm begin(void);

/* Disconnects from OTHERS, and finalises. */
void end(MPI_Comm others);

/* Messages of both protocols between every pair, and collectives on the merged communicator. HIGH
 * differs between the groups. */
void exercise(MPI_Comm inter, bool high);
