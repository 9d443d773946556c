#include "mpi/io/block_message.h"

#include <sys/param.h>

/* The data of one message, so that it is packed, sent and unpacked while it is in the cache. */
enum {
    MESSAGE_SIZE_MAX = 256 << 10
};

static bool try_extend(struct strided_extent *extent, uint32_t first, uint32_t length)
{
    if (extent->count == 0 || length != extent->length)
        return false;
    if (extent->count == 1)
        extent->stride = first - extent->first;
    if (first != extent->first + extent->count * extent->stride)
        return false;
    extent->count++;
    return true;
}

static void add_extent(struct block_message *message, struct strided_extent extent)
{
    if (extent.count == 0)
        return;
    buffer_append(&message->contents, (struct bytes){(const char *)&extent, sizeof extent});
    message->header.extent_count++;
}

/* Those of the RUNS that lie whole in the block, or else the part of the first that does. */
static struct strided_extent clip(struct spaced_runs runs, size_t first, size_t block_size)
{
    size_t room = block_size - first;
    size_t length = MIN(runs.length, room);
    size_t count = runs.count > 1 ? MIN(runs.count, 1 + (room - length) / runs.stride) : 1;
    return (struct strided_extent){(uint32_t)first, (uint32_t)length, (uint32_t)runs.stride,
                                   (uint32_t)count};
}

size_t block_message_pack(struct block_message *message, struct io_access *access, size_t done,
                          MPI_Offset position, size_t block_size)
{
    const struct view *view = &access->file->view;
    struct buffer *contents = &message->contents;
    contents->len = 0;
    message->header.extent_count = 0;

    size_t rest = access->stream.size - done;
    size_t size = 0;
    struct strided_extent extent = {0};
    struct view_cursor cursor;
    view_cursor_begin(&cursor, view, access->offset + (MPI_Offset)done,
                      MIN(rest, MESSAGE_SIZE_MAX));
    while (cursor.next.count > 0 && (size_t)(cursor.next.displacement - position) < block_size) {
        struct strided_extent next =
            clip(cursor.next, (size_t)(cursor.next.displacement - position), block_size);
        if (next.count > 1 || !try_extend(&extent, next.first, next.length)) {
            add_extent(message, extent);
            extent = next;
        }
        size += (size_t)next.count * next.length;
        view_cursor_skip(&cursor, next.count);
    }
    view_cursor_end(&cursor);
    add_extent(message, extent);

    pack_stream_take(&access->stream, buffer_reserve(contents, size), size, &access->result.fault);
    buffer_resize(contents, contents->len + size);
    message->header.size = contents->len;
    return size;
}

void block_message_send(struct block_message *message, struct comm *comm, int rank, int header_tag,
                        int tag)
{
    transfer_init(&message->header_transfer, comm, CONTEXT_USER, rank, header_tag,
                  payload_bytes(&message->header, sizeof message->header));
    transfer_init(&message->transfer, comm, CONTEXT_USER, rank, tag,
                  payload_bytes(message->contents.data, message->contents.len));
    transfer_send(&message->header_transfer);
    transfer_send_synchronously(&message->transfer);
}
