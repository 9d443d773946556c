/* bcast_source: sends the programs of --bcast to those of mpiexec's children that ask. */
#pragma once

#include "mpiexec/run/run.h"
#include "overlay/bcast_file.h"

/* Starts zeroed. */
struct bcast_source {
    struct bcast_file *files; /* one for each program, once any is wanted */
    uint32_t count;
};

/* Takes a 'bcast wanted' message from CHILD. A file that cannot be read ends the job. */
void bcast_source_serve(struct bcast_source *source, const struct run *run, uint32_t child,
                        const struct message *wanted);
void bcast_source_free(struct bcast_source *source);
