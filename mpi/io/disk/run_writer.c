#include "mpi/io/disk/run_writer.h"

void run_writer_begin(struct run_writer *writer, struct disk *disk, const void *from,
                      struct fault *fault)
{
    writer->disk = disk;
    writer->fault = fault;
    writer->from = from;
    writer->step_max = file_system_costs(disk->file_system)->mapped_step;
    writer->size = 0;
    writer->count = 0;
}

/* Whether a run can wait together with those that do, of which there is at least one. */
static bool can_join(const struct run_writer *writer, MPI_Offset position, size_t length)
{
    const struct file_run *last = &writer->runs[writer->count - 1];
    if (writer->count == IOV_MAX || position < last->position + (off_t)last->length)
        return false;
    size_t span = (size_t)(position - writer->runs[0].position) + length;
    return span <= (writer->count + 1) * writer->step_max && span <= FILE_MAPPING_SPAN_MAX;
}

void run_writer_add(struct run_writer *writer, MPI_Offset position, size_t length)
{
    if (writer->count > 0 && !can_join(writer, position, length))
        run_writer_flush(writer);
    writer->runs[writer->count++] = (struct file_run){position, length};
    writer->size += length;
}

void run_writer_flush(struct run_writer *writer)
{
    if (!writer->fault->class)
        disk_write_runs(writer->disk, writer->runs, writer->count, writer->from, writer->fault);
    writer->from += writer->size;
    writer->size = 0;
    writer->count = 0;
}
