/* gpu_choice: whether mpiexec's value of a variable such as CUDA_VISIBLE_DEVICES holds on this
 * node. A value that the user chose does, within what a scheduler has granted here. One that a
 * scheduler gave to mpiexec's node says nothing about another. */
#pragma once

#include <stdbool.h>

/* OWN is the node's value, or NULL. JOB_ENV is mpiexec's environment, which has VALUE. */
bool gpu_choice_holds(const char *value, const char *own, char *const *job_env, bool under_srun);
