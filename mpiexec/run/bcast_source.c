#include "mpiexec/run/bcast_source.h"

#include "base/memory.h"

#include <stdlib.h>

static void list_files(struct bcast_source *source, const struct job_spec *first_job)
{
    source->count = first_job->bcast_count;
    source->files = memory_zeroed(source->count, sizeof *source->files);
    for (uint32_t i = 0; i < source->count; i++) {
        const struct bcast_program *program = &first_job->bcast[i];
        source->files[i] =
            (struct bcast_file){program, i, -1, .available = bcast_piece_count(program)};
    }
}

void bcast_source_serve(struct bcast_source *source, const struct run *run, uint32_t child,
                        const struct message *wanted)
{
    if (!run_is_active(run))
        return;
    if (!source->files)
        list_files(source, job_table_job(&run->job_table, 0));
    struct bcast_file *file = &source->files[wanted->bcast.program];
    struct error err;
    uint64_t size;
    if ((file->fd < 0 && bcast_file_open(file, file->program->path, &size, &err) < 0) ||
        bcast_file_serve(file, run->children, child, wanted->bcast.received, &err) < 0) {
        error_prefix(&err, "--bcast");
        run_fail(run, err.text);
    }
}

void bcast_source_free(struct bcast_source *source)
{
    for (uint32_t i = 0; i < source->count; i++)
        bcast_file_free(&source->files[i]);
    free(source->files);
}
