#include "hydra_proxy/ranks/line_buffering.h"

#include "hydra_proxy/ranks/preload.h"
#include "process/program.h"

/* AddressSanitizer refuses to run behind a preloaded library. */
static bool preload_module(struct command *command, struct scratch *scratch)
{
    struct error ignored;
    return !program_uses(command->program, "__asan_init") &&
           preload_add(&command->env, "LD_PRELOAD", ".", "line_buffer.so", scratch, &ignored) == 0;
}

/* A terminal works for any program, but carries bulk output at a thirtieth of a pipe's speed. */
bool line_buffering_prepare(struct command *command, const struct job_spec *spec,
                            bool links_open_mpi, struct scratch *scratch)
{
    if (spec->output.buffering != BUFFERING_DEFAULT)
        return spec->output.buffering == BUFFERING_LINES;
    if (spec->embedded_mpi)
        return false;
    if (links_open_mpi)
        return !preload_module(command, scratch);
    return spec->dialect == DIALECT_OPEN_MPI;
}
