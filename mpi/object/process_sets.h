/* process_sets: the named sets of processes from which a session makes its groups. */
#pragma once

#include "mpi/object/group.h"

int process_set_count(void);
const char *process_set_name(int index);

/* NULL if there is no such set. SESSION may be NULL. */
struct group *process_set_group(struct session *session, const char *name);
