/* What the core is told of the standard ABI's library. */
#include "mpi/object/abi.h"
#include "mpi/wireup/module.h"

const struct abi_description abi_description = {.name = "the standard", .info_key_length_max = 255};

/* The library is in lib/. */
const char module_directory_from_here[] = "volley";
const char library_directory_from_here[] = ".";
