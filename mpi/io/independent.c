/* Reads and writes that one rank does alone. Small runs that lie close together are read at once,
 * gaps and all. */
#include "base/memory.h"
#include "mpi/io/access.h"
#include "mpi/io/disk/run_writer.h"

#include <stdlib.h>
#include <sys/param.h>

/* Runs that one system call reads. */
struct run_batch {
    MPI_Offset first;
    size_t span;
    size_t size; /* without the gaps */
};

struct sieving_reader {
    struct file *file;
    struct fault *fault;
    size_t step_max; /* of a run and the gap before it */
    size_t span_max;
    char *sieve;
    size_t sieve_size;
};

/* How much to stage or sieve at a time, if a HINT allows that much. */
static size_t piece_size(const struct file *file, int hint)
{
    return MIN((size_t)hint, file_system_costs(file->disk.file_system)->piece);
}

/* Adds as many of the RUNS as fit, and returns how many those are. */
static size_t batch_add(const struct sieving_reader *reader, struct run_batch *batch,
                        struct spaced_runs runs)
{
    MPI_Offset gap = runs.displacement - (batch->first + (MPI_Offset)batch->span);
    size_t step = (size_t)gap + runs.length;
    if (gap < 0 || step > reader->step_max || batch->span + step > reader->span_max)
        return 0;
    batch->span += step;
    size_t more = 0;
    if (runs.count > 1 && runs.stride <= reader->step_max)
        more = MIN(runs.count - 1, (reader->span_max - batch->span) / runs.stride);
    batch->span += more * runs.stride;
    batch->size += (1 + more) * runs.length;
    return 1 + more;
}

static struct run_batch take_batch(const struct sieving_reader *reader, struct view_cursor *cursor)
{
    struct run_batch batch = {cursor->next.displacement, cursor->next.length, cursor->next.length};
    bool is_small = batch.size <= reader->step_max;
    size_t taken = 1;
    do {
        view_cursor_skip(cursor, taken);
        bool may_grow = is_small && cursor->next.count > 0;
        taken = may_grow ? batch_add(reader, &batch, cursor->next) : 0;
    } while (taken > 0);
    return batch;
}

/* How many of the SIZE bytes from OFFSET on lie before the position END. Their runs ascend. */
static size_t size_before(const struct view *view, MPI_Offset offset, size_t size, MPI_Offset end)
{
    size_t before = 0;
    struct view_cursor cursor;
    view_cursor_begin(&cursor, view, offset, size);
    for (; cursor.next.count > 0 && cursor.next.displacement < end; view_cursor_skip(&cursor, 1))
        before += MIN(cursor.next.length, (size_t)(end - cursor.next.displacement));
    view_cursor_end(&cursor);
    return before;
}

/* These two return how many bytes the file had. OFFSET is that of the first one. */
static size_t read_batch(struct sieving_reader *reader, struct run_batch batch, MPI_Offset offset,
                         char *to)
{
    struct file *file = reader->file;
    const struct view *view = &file->view;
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

    size_t size = batch.size;
    if (got < batch.span)
        size = size_before(view, offset, size, batch.first + (MPI_Offset)got);
    const char *first_tile = address_add(reader->sieve, view->displacement - batch.first);
    if (size > 0)
        datatype_pack(view->tile, first_tile, (size_t)offset, to, size);
    return size;
}

static size_t read_piece(struct sieving_reader *reader, MPI_Offset offset, char *to, size_t size)
{
    size_t done = 0;
    struct view_cursor cursor;
    view_cursor_begin(&cursor, &reader->file->view, offset, size);
    while (cursor.next.count > 0) {
        struct run_batch batch = take_batch(reader, &cursor);
        size_t got = read_batch(reader, batch, offset + (MPI_Offset)done, to + done);
        done += got;
        if (got < batch.size || reader->fault->class)
            break;
    }
    view_cursor_end(&cursor);
    return done;
}

static void read_all(struct io_access *access)
{
    struct pack_stream *stream = &access->stream;
    struct file *file = access->file;
    size_t piece = piece_size(file, file->hints.read_buffer_size);
    struct sieving_reader reader = {
        .file = file,
        .fault = &access->result.fault,
        .step_max = file_system_costs(file->disk.file_system)->sieve_step,
        .span_max = file->hints.sieves ? piece : 0,
    };
    if (pack_stream_is_plain(stream)) {
        access->result.size =
            read_piece(&reader, access->offset, stream->payload.base, stream->size);
        free(reader.sieve);
        return;
    }
    size_t room = MIN(stream->size, piece);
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
    struct run_writer writer;
    struct view_cursor cursor;
    run_writer_begin(&writer, &file->disk, from, fault);
    view_cursor_begin(&cursor, &file->view, offset, size);
    for (; cursor.next.count > 0 && !fault->class; view_cursor_skip(&cursor, cursor.next.count)) {
        struct spaced_runs runs = cursor.next;
        for (size_t i = 0; i < runs.count; i++)
            run_writer_add(&writer, runs.displacement + (MPI_Offset)(i * runs.stride), runs.length);
    }
    view_cursor_end(&cursor);
    run_writer_flush(&writer);
    return fault->class;
}

static int write_all(struct io_access *access)
{
    struct file *file = access->file;
    struct pack_stream *stream = &access->stream;
    struct fault *fault = &access->result.fault;
    if (pack_stream_is_plain(stream))
        return write_piece(file, access->offset, stream->payload.base, stream->size, fault);
    size_t room = MIN(stream->size, piece_size(file, file->hints.write_buffer_size));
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
    if (access->stream.size == 0 || access->result.fault.class)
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
