#include "mpi/io/io_request.h"

static bool strided_extent_extend(struct strided_extent *strided_extent, uint32_t first,
                                  uint32_t length)
{
    if (strided_extent->count == 0 || length != strided_extent->length)
        return false;
    if (strided_extent->count == 1)
        strided_extent->stride = first - strided_extent->first;
    if (first != strided_extent->first + strided_extent->count * strided_extent->stride)
        return false;
    strided_extent->count++;
    return true;
}

static void add_strided_extent(struct io_request *io_request, struct strided_extent strided_extent)
{
    if (strided_extent.count == 0)
        return;
    buffer_append(&io_request->contents,
                  (struct bytes){(const char *)&strided_extent, sizeof strided_extent});
    io_request->label.strided_extent_count++;
}

size_t io_request_pack(struct io_request *io_request, struct io_access *access, size_t done,
                       MPI_Offset place, size_t block_size)
{
    const struct view *view = &access->file->view;
    struct buffer *contents = &io_request->contents;
    contents->len = 0;
    io_request->label.strided_extent_count = 0;

    size_t rest = access->stream.size - done;
    size_t size = 0;
    struct strided_extent strided_extent = {0};
    struct runs runs;
    runs_begin(&runs, view->tile, (size_t)access->offset + done,
               rest < block_size ? rest : block_size);
    for (struct contiguous_run run; view_next(view, &runs, &run);) {
        size_t first = (size_t)(run.displacement - place);
        if (first >= block_size)
            break;
        size_t length = run.length < block_size - first ? run.length : block_size - first;
        if (!strided_extent_extend(&strided_extent, (uint32_t)first, (uint32_t)length)) {
            add_strided_extent(io_request, strided_extent);
            strided_extent = (struct strided_extent){(uint32_t)first, (uint32_t)length, .count = 1};
        }
        size += length;
    }
    runs_end(&runs);
    add_strided_extent(io_request, strided_extent);

    pack_stream_take(&access->stream, buffer_reserve(contents, size), size, &access->result.fault);
    buffer_resize(contents, contents->len + size);
    io_request->label.size = contents->len;
    return size;
}

void io_request_send(struct io_request *io_request, struct comm *comm, int rank, int label_tag,
                     int tag)
{
    transfer_init(&io_request->label_transfer, comm, CONTEXT_USER, rank, label_tag,
                  payload_bytes(&io_request->label, sizeof io_request->label));
    transfer_init(&io_request->transfer, comm, CONTEXT_USER, rank, tag,
                  payload_bytes(io_request->contents.data, io_request->contents.len));
    transfer_send(&io_request->label_transfer);
    transfer_send_synchronously(&io_request->transfer);
}
