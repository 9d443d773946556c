/* pool_options: which options of a command line are a pool's, and which are a job's. */
#pragma once

#include "mpiexec/options/job_config.h"

/* Whether the command line itself has the option of that SPELLING. */
bool pool_options_has(const struct job_config *config, const char *spelling);

/* The first word that chooses the nodes of a pool or how they are reached, or NULL. */
const char *pool_options_first_about_nodes(const struct job_config *config);

/* Refuses options that would have no effect with CONFIG's action. */
int pool_options_check(const struct job_config *config, struct error *err);

/* For --tasks: appends the options of CONFIG that are a job's, and then those of one LINE, which
 * override them. */
void pool_options_for_task(const struct job_config *config, const struct strings *line,
                           struct strings *words);
