#include "mpi/io/disk/run_writer.h"

/* For fewer runs, a mapping takes longer than their system calls. */
enum {
    MAPPED_COUNT_MIN = 16
};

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

/* A mapping cannot make the file longer, so the last run goes first, in the ordinary way. */
static bool try_mapping(struct run_writer *writer)
{
    struct disk *disk = writer->disk;
    if (writer->count < MAPPED_COUNT_MIN)
        return false;
    const struct file_run *last = &writer->runs[writer->count - 1];
    const char *last_bytes = writer->from + writer->size - last->length;
    if (disk_write(disk, last->position, last_bytes, last->length, writer->fault))
        return false;
    return file_mapping_store(&disk->mapping, disk->fd, writer->runs, writer->count - 1,
                              writer->from);
}

/* If the mapping fails, ordinary writes find out why. */
static void write_each(struct run_writer *writer)
{
    const char *from = writer->from;
    for (size_t i = 0; i < writer->count && !writer->fault->class; i++) {
        const struct file_run *run = &writer->runs[i];
        disk_write(writer->disk, run->position, from, run->length, writer->fault);
        from += run->length;
    }
}

void run_writer_flush(struct run_writer *writer)
{
    if (!writer->fault->class && !try_mapping(writer))
        write_each(writer);
    writer->from += writer->size;
    writer->size = 0;
    writer->count = 0;
}
