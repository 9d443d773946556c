#include "hydra_proxy/pmix/pmix_variables.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>

#define BACKING_DIRECTORY "OMPI_MCA_btl_vader_backing_directory"

static void set_server(struct environment *env, const struct node *node,
                       const struct job_spec *spec, uint16_t port)
{
    static const char *const uri_names[] = {
        "PMIX_SERVER_URI41", "PMIX_SERVER_URI4", "PMIX_SERVER_URI3",
        "PMIX_SERVER_URI21", "PMIX_SERVER_URI2",
    };
    char *uri = text_format("%s.%u;tcp4://127.0.0.1:%u", job_namespace(spec, JOB_SERVERS).text,
                            node->id, port);
    for (size_t i = 0; i < COUNT_OF(uri_names); i++)
        environment_set(env, uri_names[i], uri);
    free(uri);
    environment_set(env, "PMIX_NAMESPACE", job_namespace(spec, spec->id).text);
    environment_set(env, "PMIX_HOSTNAME", node->name);
    environment_set(env, "PMIX_SERVER_TMPDIR", node->scratch.path);
    environment_set(env, "PMIX_SYSTEM_TMPDIR", node->scratch.path);
    environment_set(env, "PMIX_SECURITY_MODE", "native");
    environment_set(env, "PMIX_BFROP_BUFFER_TYPE", "PMIX_BFROP_BUFFER_NON_DESC");
    environment_set(env, "PMIX_VERSION", "4.2.2");   /* the oldest server that we run */
    environment_set(env, "PMIX_GDS_MODULE", "hash"); /* the one store that all versions share */
}

static void set_for_open_mpi(struct environment *env, const struct node *node,
                             const struct job_spec *spec)
{
    /* Without it, Open MPI 4 runs each rank as a job of its own, and they all succeed. */
    environment_set_default(env, "OMPI_MCA_schizo", "ompi");
    if (node->crowded)
        environment_set_default(env, "OMPI_MCA_mpi_oversubscribe", "1");

    /* There we can remove its segments, however the job ends. */
    const char *backing = environment_get(env, BACKING_DIRECTORY);
    if (!backing || scratch_is_ours(backing))
        environment_set(env, BACKING_DIRECTORY, node->scratch.path);

    /* Omni-Path's key for the jobs that may talk to each other. */
    environment_set_default(env, "OMPI_MCA_orte_precondition_transports", spec->pmix.fabric_key);
}

void pmix_variables_set(struct environment *env, const struct node *node,
                        const struct job_spec *spec, uint16_t port)
{
    set_server(env, node, spec, port);
    set_for_open_mpi(env, node, spec);
    /* MPICH 5 aborts if it sees both protocols and has not been told which to use. */
    environment_set_default(env, "MPIR_CVAR_PMI_VERSION", "1");
}
