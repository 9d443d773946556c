#include "hydra_proxy/ranks/rank_variables.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>

void rank_variables_set_shared(const struct rank_variables *variables, struct environment *env)
{
    const struct job_spec *spec = variables->spec;
    environment_set_number(env, "MPI_LOCALNRANKS", variables->local_size);
    if (!spec->hide_host_name)
        environment_set(env, "PMI_HOSTNAME", variables->host);
    if (spec->parent_name)
        environment_set(env, "PMI_SPAWNED", "1");
    if (variables->for_open_mpi) {
        environment_set_number(env, "OMPI_COMM_WORLD_SIZE", spec->map.size);
        environment_set_number(env, "OMPI_COMM_WORLD_LOCAL_SIZE", variables->local_size);
        const char *universe = job_spec_preput_value(spec, UNIVERSE_KEY);
        if (universe)
            environment_set(env, "OMPI_UNIVERSE_SIZE", universe);
    }
    if (variables->pmi_port) {
        char *address = text_format("127.0.0.1:%d", variables->pmi_port);
        environment_set(env, "PMI_PORT", address);
        free(address);
    } else {
        environment_set_number(env, "PMI_FD", (uint32_t)variables->pmi_fd);
        environment_set_number(env, "PMI_SIZE", spec->map.size);
    }
}

void rank_variables_set_own(const struct rank_variables *variables, uint32_t rank,
                            uint32_t local_rank, struct environment *env)
{
    static const char *const local_rank_names[] = {
        "MPI_LOCALRANKID",
        "PMI_LOCAL_RANK",
        "PALS_LOCAL_RANKID",
        "OMPI_COMM_WORLD_LOCAL_RANK",
    };
    environment_set_number(env, variables->pmi_port ? "PMI_ID" : "PMI_RANK", rank);
    for (size_t i = 0; i < COUNT_OF(local_rank_names); i++)
        environment_set_number(env, local_rank_names[i], local_rank);
    if (variables->for_open_mpi) {
        environment_set_number(env, "OMPI_COMM_WORLD_RANK", rank);
        environment_set_number(env, "OMPI_COMM_WORLD_NODE_RANK", local_rank);
    }
    if (environment_get(env, "SLURM_JOB_ID")) {
        environment_set_number(env, "SLURM_PROCID", rank);
        environment_set_number(env, "SLURM_LOCALID", local_rank);
    }
}
