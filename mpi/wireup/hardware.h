/* hardware: which parts of its node this process is bound within. hwloc is loaded by the first
 * hardware_locate, and gets the topology from the launcher if that offers one. */
#pragma once

#include "base/error.h"

/* Levels are numbered from 0, the machine, down to the hardware thread. On some machines a level's
 * objects are no smaller than those of the next. */
enum {
    HARDWARE_LEVELS = 9
};

enum {
    HARDWARE_SEVERAL = -1, /* the process may run on more than one object of the level */
    HARDWARE_ABSENT = -2,  /* the node has no such objects */
};

/* As MPI_Get_hw_resource_info spells it, such as "hwloc://NUMANode". */
const char *hardware_level_name(int level);

/* Takes that, with or without "hwloc://" and in any case, and mpiexec's words such as "socket".
 * -1 for any other. */
int hardware_level_named(const char *name);

/* For each level, the number within this node of the object that holds all CPUs that this process
 * may now use, or one of the two values above. Any thread may call it while the launcher is open.
 */
int hardware_locate(int objects[HARDWARE_LEVELS], struct error *err);
