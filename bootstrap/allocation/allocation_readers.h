/* allocation_readers: what allocation.c and the reader of each scheduler share. */
#pragma once

#include "bootstrap/allocation/allocation.h"

/* Errors name the variable or the file. */
typedef int allocation_reader(struct allocation *allocation, char *const *envp, struct error *err);

allocation_reader allocation_read_slurm;
allocation_reader allocation_read_pbs;
allocation_reader allocation_read_lsf;
allocation_reader allocation_read_grid_engine;
allocation_reader allocation_read_cobalt;
allocation_reader allocation_read_loadleveler;

/* Reads the file that VARIABLE names, which has a line for each slot. */
int allocation_read_node_file(struct allocation *allocation, char *const *envp,
                              const char *variable, struct error *err);
