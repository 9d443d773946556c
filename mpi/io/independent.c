/* Reads and writes that one rank does alone. Small runs that lie close together are read at once,
 * gaps and all. A write never touches a gap, since another process may be writing there. */
#include "base/memory.h"
#include "mpi/io/access.h"

#include <stdlib.h>
#include <sys/param.h>

/* About how many bytes can be copied in the time of one more system call to a remote disk. */
enum {
    SIEVE_STEP_MAX = 32 << 10
};

/* Runs that one system call reads. */
struct run_batch {
    MPI_Offset first;
    size_t span;
    size_t size; /* without the gaps */
};

struct sieving_reader {
    struct file *file;
    struct fault *fault;
    char *sieve;
    size_t sieve_size;
};

static bool batch_add(struct run_batch *batch, struct contiguous_run run, size_t span_max)
{
    MPI_Offset gap = run.displacement - (batch->first + (MPI_Offset)batch->span);
    size_t step = (size_t)gap + run.length;
    if (gap < 0 || step > SIEVE_STEP_MAX || batch->span + step > span_max)
        return false;
    batch->span += step;
    batch->size += run.length;
    return true;
}

/* These two return how many bytes the file had. OFFSET is that of the first one. */
static size_t read_batch(struct sieving_reader *reader, struct run_batch batch, MPI_Offset offset,
                         char *to)
{
    struct file *file = reader->file;
    size_t got;
    if (batch.span == batch.size) {
        disk_read(&file->disk, batch.first, to, batch.size, &got, reader->fault);
        return got;
    }
    if (!reader->sieve || reader->sieve_size < batch.span) {
        free(reader->sieve);
        reader->sieve = memory_resize(NULL, batch.span, 1);
        reader->sieve_size = batch.span;
    }
    disk_read(&file->disk, batch.first, reader->sieve, batch.span, &got, reader->fault);

    size_t done = 0;
    struct runs runs;
    runs_begin(&runs, file->view.tile, (size_t)offset, batch.size);
    for (struct contiguous_run run; view_next(&file->view, &runs, &run);) {
        size_t at = (size_t)(run.displacement - batch.first);
        if (at >= got)
            break;
        size_t length = MIN(run.length, got - at);
        memcpy(to + done, reader->sieve + at, length);
        done += length;
    }
    runs_end(&runs);
    return done;
}

static size_t read_piece(struct sieving_reader *reader, MPI_Offset offset, char *to, size_t size)
{
    const struct file *file = reader->file;
    size_t span_max = file->hints.sieves ? (size_t)file->hints.read_buffer_size : 0;
    size_t done = 0;
    struct runs runs;
    struct contiguous_run run;
    runs_begin(&runs, file->view.tile, (size_t)offset, size);
    for (bool more = view_next(&file->view, &runs, &run); more;) {
        struct run_batch batch = {run.displacement, run.length, run.length};
        bool is_small = run.length <= SIEVE_STEP_MAX;
        do
            more = view_next(&file->view, &runs, &run);
        while (more && is_small && batch_add(&batch, run, span_max));
        size_t got = read_batch(reader, batch, offset + (MPI_Offset)done, to + done);
        done += got;
        if (got < batch.size || reader->fault->class)
            break;
    }
    runs_end(&runs);
    return done;
}

static void read_all(struct io_access *access)
{
    struct pack_stream *stream = &access->stream;
    struct sieving_reader reader = {.file = access->file, .fault = &access->result.fault};
    if (pack_stream_is_plain(stream)) {
        access->result.size =
            read_piece(&reader, access->offset, stream->payload.base, stream->size);
        free(reader.sieve);
        return;
    }
    size_t room = MIN(stream->size, (size_t)access->file->hints.read_buffer_size);
    char *stage = memory_resize(NULL, room, 1);
    for (size_t done = 0; done < stream->size; done += room) {
        size_t got = read_piece(&reader, access->offset + (MPI_Offset)done, stage,
                                MIN(room, stream->size - done));
        if (reader.fault->class || pack_stream_give(stream, stage, got, reader.fault) || got < room)
            break;
    }
    access->result.size = stream->moved;
    free(stage);
    free(reader.sieve);
}

static int write_piece(struct file *file, MPI_Offset offset, const char *from, size_t size,
                       struct fault *fault)
{
    struct runs runs;
    runs_begin(&runs, file->view.tile, (size_t)offset, size);
    for (struct contiguous_run run; view_next(&file->view, &runs, &run); from += run.length)
        if (disk_write(&file->disk, run.displacement, from, run.length, fault))
            break;
    runs_end(&runs);
    return fault->class;
}

static int write_all(struct io_access *access)
{
    struct file *file = access->file;
    struct pack_stream *stream = &access->stream;
    struct fault *fault = &access->result.fault;
    disk_learn_limit(&file->disk);
    if (pack_stream_is_plain(stream))
        return write_piece(file, access->offset, stream->payload.base, stream->size, fault);
    size_t room = MIN(stream->size, (size_t)file->hints.write_buffer_size);
    char *stage = memory_resize(NULL, room, 1);
    for (size_t done = 0; done < stream->size; done += room) {
        size_t size = MIN(room, stream->size - done);
        if (pack_stream_take(stream, stage, size, fault) ||
            write_piece(file, access->offset + (MPI_Offset)done, stage, size, fault))
            break;
    }
    free(stage);
    return fault->class;
}

void access_independently(struct io_access *access)
{
    struct file *file = access->file;
    if (access->stream.size == 0)
        return;
    if (file->atomic) {
        struct footprint footprint =
            view_footprint(&file->view, access->offset, access->stream.size);
        if (disk_lock(&file->disk, access->writing, footprint.first, footprint.end,
                      &access->result.fault))
            return;
    }
    if (!access->writing)
        read_all(access);
    else if (!write_all(access))
        access->result.size = access->stream.payload.size;
    if (file->atomic)
        disk_unlock(&file->disk);
}
