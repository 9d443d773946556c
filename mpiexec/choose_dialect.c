#include "mpiexec/choose_dialect.h"

#include "base/text.h"
#include "mpiexec/linked_mpi.h"
#include "mpiexec/mca_sources.h"
#include "mpiexec/options.h"

#include <stdlib.h>

/* Options that are our only spelling of something are left out, so that a user of MPICH can add
 * --timeout or --display-map to a line without moving its ranks. */
static const char *const own_options[DIALECT_COUNT] = {
    [DIALECT_OPEN_MPI] = "-c, -H, -N, -npernode, -pernode, -npersocket, -cpus-per-proc, "
                         "-cpus-per-rank, -x, -wd, --app, --mca, --gmca, --prtemca, --pmixmca, "
                         "--oversubscribe, --use-hwthread-cpus, --tag-output, --prefix, "
                         "--allow-run-as-root, --merge-stderr-to-stdout, --ppr, -bycore, "
                         "-bysocket, -byslot, -bind-to-core, -bind-to-socket, -bind-to-none",
    [DIALECT_INTEL] = "-perhost, -grr, -rr, -hosts-group, -bootstrap-exec-args, -silent-abort",
};

void dialect_note_option(struct dialect_signs *signs, struct bytes word)
{
    for (enum dialect dialect = 0; dialect < DIALECT_COUNT; dialect++) {
        if (own_options[dialect] && options_spell(own_options[dialect], word))
            signs->of_options = dialect;
    }
    /* Hydra takes these too, but its manual writes them with one dash. */
    if (bytes_equal(word, bytes_of("--map-by")) || bytes_equal(word, bytes_of("--bind-to")))
        signs->likely = DIALECT_OPEN_MPI;
}

/* Intel MPI's library has the same name as MPICH's, and does not start without this variable. */
static enum dialect hydra_or_intel(void)
{
    const char *root = getenv("I_MPI_ROOT");
    return root && *root ? DIALECT_INTEL : DIALECT_HYDRA;
}

enum dialect choose_dialect(const struct request *request)
{
    const struct dialect_signs *signs = &request->signs;
    if (signs->named != DIALECT_COUNT)
        return signs->named;
    if (signs->of_options != DIALECT_HYDRA)
        return signs->of_options;
    for (size_t i = 0; i < request->segment_count; i++) {
        switch (linked_mpi(&request->segments[i])) {
        case LINKED_OPEN_MPI:
            return DIALECT_OPEN_MPI;
        case LINKED_MPICH_OR_INTEL:
            return hydra_or_intel();
        case LINKED_OTHER:
            return DIALECT_HYDRA;
        case LINKED_UNKNOWN:
            break;
        }
    }
    if (signs->likely != DIALECT_HYDRA)
        return signs->likely;
    return mca_sources_in_environment() ? DIALECT_OPEN_MPI : hydra_or_intel();
}
