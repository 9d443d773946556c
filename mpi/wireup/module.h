/* module: loads the parts of the library that link with libpmix or hwloc, so that only a process
 * which needs one pays for it. They know no MPI types, and so serve both ABIs. */
#pragma once

#include "base/error.h"

/* Marks the table of functions that a module exports. */
#define MODULE_TABLE __attribute__((visibility("default")))

/* Relative to the directory of the library, which differs between ABIs. mpi/api/abi/ defines them.
 */
extern const char module_directory_from_here[];
extern const char library_directory_from_here[];

/* The directory of the installation's libraries, for the caller to free. NULL: see ERR. */
char *module_library_directory(struct error *err);

/* The same for the directory of the modules. */
char *module_directory(struct error *err);

/* Loads NAME.so for good, and returns its table, NAME_module, or NULL. */
const void *module_open(const char *name, struct error *err);
