#include "mpi/io/shipment.h"

static bool comb_extend(struct comb *comb, uint32_t first, uint32_t length)
{
    if (comb->count == 0 || length != comb->length)
        return false;
    if (comb->count == 1)
        comb->stride = first - comb->first;
    if (first != comb->first + comb->count * comb->stride)
        return false;
    comb->count++;
    return true;
}

static void add_comb(struct shipment *shipment, struct comb comb)
{
    if (comb.count == 0)
        return;
    buffer_append(&shipment->contents, (struct bytes){(const char *)&comb, sizeof comb});
    shipment->label.comb_count++;
}

size_t shipment_pack(struct shipment *shipment, struct access *access, size_t done,
                     MPI_Offset place, size_t block_size)
{
    const struct view *view = &access->file->view;
    struct buffer *contents = &shipment->contents;
    contents->len = 0;
    shipment->label.comb_count = 0;

    size_t rest = access->flow.size - done;
    size_t size = 0;
    struct comb comb = {0};
    struct runs runs;
    runs_begin(&runs, view->tile, (size_t)access->offset + done,
               rest < block_size ? rest : block_size);
    for (struct run run; view_next(view, &runs, &run);) {
        size_t first = (size_t)(run.displacement - place);
        if (first >= block_size)
            break;
        size_t length = run.length < block_size - first ? run.length : block_size - first;
        if (!comb_extend(&comb, (uint32_t)first, (uint32_t)length)) {
            add_comb(shipment, comb);
            comb = (struct comb){(uint32_t)first, (uint32_t)length, .count = 1};
        }
        size += length;
    }
    runs_end(&runs);
    add_comb(shipment, comb);

    flow_take(&access->flow, buffer_reserve(contents, size), size, &access->result.fault);
    buffer_resize(contents, contents->len + size);
    shipment->label.size = contents->len;
    return size;
}

void shipment_send(struct shipment *shipment, struct comm *comm, int rank, int label_tag, int tag)
{
    transfer_init(&shipment->label_transfer, comm, CONTEXT_USER, rank, label_tag,
                  payload_bytes(&shipment->label, sizeof shipment->label));
    transfer_init(&shipment->transfer, comm, CONTEXT_USER, rank, tag,
                  payload_bytes(shipment->contents.data, shipment->contents.len));
    transfer_send(&shipment->label_transfer);
    transfer_send_synchronously(&shipment->transfer);
}
