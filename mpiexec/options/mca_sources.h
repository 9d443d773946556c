/* mca_sources: gathers the values of MCA parameters. From the lowest priority to the highest, they
 * come from the files of the site and the user, the files of --tune, the environment and the
 * command line. */
#pragma once

#include "mpiexec/options/mca.h"

/* Starts zeroed. */
struct mca_sources {
    struct mca_setting *settings; /* one for each parameter, lowest priority first */
    size_t count;
    struct strings for_ranks; /* NAME=VALUE, from files that the ranks would not read */
};

/* Whether the environment has a parameter that only Open MPI's launcher reads. */
bool mca_sources_in_environment(void);

/* CONFIG has been read without the parameters, and has its dialect. Only a job of Open MPI reads
 * Open MPI's files, or is refused for a parameter. */
int mca_sources_gather(struct mca_sources *sources, const struct job_config *config,
                       struct error *err);
int mca_sources_apply(const struct mca_sources *sources, enum mca_origin origin,
                      struct parser *parser, struct error *err);
void mca_sources_free(struct mca_sources *sources);
