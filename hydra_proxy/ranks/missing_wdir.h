/* missing_wdir: a node that lacks the program of --bcast often lacks mpiexec's directory too. Its
 * ranks then start in the home directory, as after a login, where what they write is kept. */
#pragma once

#include "hydra_proxy/node/node.h"

/* Changes the directory of each such app of SPEC that has ranks here, and warns of that. */
void missing_wdir_replace(struct job_spec *spec, struct node *node);
