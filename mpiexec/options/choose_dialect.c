#include "mpiexec/options/choose_dialect.h"

#include "base/text.h"
#include "mpiexec/options/linked_mpi.h"
#include "mpiexec/options/mca_sources.h"
#include "mpiexec/options/options.h"

#include <stdlib.h>

/* Options that are our only spelling of something are left out, so that a user of MPICH can add
 * --timeout or --display-map to a line without moving its ranks. */
static const char *const own_options[DIALECT_COUNT] = {
    [DIALECT_OPEN_MPI] = "-c, -H, -N, -npernode, -pernode, -npersocket, -cpus-per-proc, "
                         "-cpus-per-rank, -x, -wd, --app, --mca, --gmca, --prtemca, --pmixmca, "
                         "--oversubscribe, --use-hwthread-cpus, --prefix, "
                         "--allow-run-as-root, --omca, --gomca, --gpmixmca, -am, --noprefix, "
                         "-bynode, -byslot, -bycore, -bysocket, -bind-to-core, -bind-to-socket, "
                         "-bind-to-none, --ppr, --runtime-options, --preload-binary",
    [DIALECT_INTEL] = "-perhost, -grr, -rr, -hosts-group, -silent-abort, -branch-count",
};

void dialect_note_option(struct dialect_signs *signs, struct bytes word)
{
    for (enum dialect dialect = 0; dialect < DIALECT_COUNT; dialect++) {
        if (own_options[dialect] && options_spell(own_options[dialect], word))
            signs->of_options = dialect;
    }
    /* Hydra has -map-by and -bind-to as well, but its manual writes them with one dash. */
    if (bytes_equal(word, bytes_of("--map-by")) || bytes_equal(word, bytes_of("--bind-to")) ||
        options_spell("--tag-output, --merge-stderr-to-stdout, --tune", word))
        signs->likely = DIALECT_OPEN_MPI;
}

static bool sets_intel_variable(const struct strings *env)
{
    for (size_t i = 0; i < env->count; i++) {
        if (text_after(env->items[i], "I_MPI_"))
            return true;
    }
    return false;
}

/* Intel MPI's library has the same name as MPICH's. Its set-up script exports I_MPI_ROOT. */
static enum dialect hydra_or_intel(const struct job_config *config)
{
    const char *root = getenv("I_MPI_ROOT");
    bool is_intel = (root && *root) || sets_intel_variable(&config->all.env);
    return is_intel ? DIALECT_INTEL : DIALECT_HYDRA;
}

static enum dialect weigh(const struct job_config *config, enum mpi_library library)
{
    const struct dialect_signs *signs = &config->signs;
    if (signs->named != DIALECT_COUNT)
        return signs->named;
    if (signs->of_options != DIALECT_HYDRA)
        return signs->of_options;
    if (library == LIBRARY_OPEN_MPI)
        return DIALECT_OPEN_MPI;
    if (library == LIBRARY_OTHER)
        return DIALECT_HYDRA;
    if (library == LIBRARY_MPICH_OR_INTEL)
        return hydra_or_intel(config);
    if (signs->likely != DIALECT_HYDRA)
        return signs->likely;
    if (mca_sources_in_environment())
        return DIALECT_OPEN_MPI;
    /* I_MPI_ROOT says nothing here: it comes with Intel's compilers too, whatever the program. */
    return sets_intel_variable(&config->all.env) ? DIALECT_INTEL : DIALECT_HYDRA;
}

/* --bcast also takes a program from the current directory, whatever -wdir says. */
static struct linked_mpi linked_with(const struct job_config *config,
                                     struct command_segment segment)
{
    struct linked_mpi linked = linked_mpi(&segment);
    if (!config->bcast || !segment.wdir || linked.library != LIBRARY_UNKNOWN ||
        linked.reads_open_mpi_variables)
        return linked;
    segment.wdir = NULL;
    return linked_mpi(&segment);
}

void choose_dialect(struct job_config *config)
{
    struct linked_mpi linked = {0};
    for (size_t i = 0; i < config->segment_count && linked.library == LIBRARY_UNKNOWN; i++) {
        linked = linked_with(config, config->segments[i]);
        config->open_mpi_variables |= linked.reads_open_mpi_variables;
        free(linked.program);
    }
    config->dialect = weigh(config, linked.library);
    config->open_mpi_variables |=
        config->dialect == DIALECT_OPEN_MPI || linked.library == LIBRARY_OPEN_MPI;
}
