#include "mpi/io/block_message.h"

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
    struct runs runs;
    runs_begin(&runs, view->tile, (size_t)access->offset + done,
               rest < block_size ? rest : block_size);
    for (struct contiguous_run run; view_next(view, &runs, &run);) {
        size_t first = (size_t)(run.displacement - position);
        if (first >= block_size)
            break;
        size_t length = run.length < block_size - first ? run.length : block_size - first;
        if (!try_extend(&extent, (uint32_t)first, (uint32_t)length)) {
            add_extent(message, extent);
            extent = (struct strided_extent){(uint32_t)first, (uint32_t)length, .count = 1};
        }
        size += length;
    }
    runs_end(&runs);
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
