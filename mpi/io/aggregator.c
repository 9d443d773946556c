#include "mpi/io/aggregator.h"

#include "base/memory.h"

#include <stdlib.h>

enum {
    WORD_BITS = 64
};

static size_t words_for(size_t bits)
{
    return (bits + WORD_BITS - 1) / WORD_BITS;
}

static void set_bits(uint64_t *words, size_t first, size_t end)
{
    while (first < end) {
        size_t shift = first % WORD_BITS;
        size_t count = end - first < WORD_BITS - shift ? end - first : WORD_BITS - shift;
        words[first / WORD_BITS] |= UINT64_MAX >> (WORD_BITS - count) << shift;
        first += count;
    }
}

/* The first bit from FIRST on that has VALUE, or END. */
static size_t find_bit(const uint64_t *words, size_t first, size_t end, bool value)
{
    while (first < end) {
        uint64_t word = value ? words[first / WORD_BITS] : ~words[first / WORD_BITS];
        word >>= first % WORD_BITS;
        if (word) {
            first += (size_t)__builtin_ctzll(word);
            break;
        }
        first += WORD_BITS - first % WORD_BITS;
    }
    return first < end ? first : end;
}

static void unpack(struct aggregator *aggregator)
{
    if (!aggregator->block) {
        aggregator->block = memory_resize(NULL, aggregator->block_size, 1);
        aggregator->filled = memory_zeroed(words_for(aggregator->block_size), sizeof(uint64_t));
    }
    const struct strided_extent *extent = (const void *)aggregator->contents.data;
    const struct strided_extent *end = extent + aggregator->header.extent_count;
    const char *data = (const char *)end;
    if (aggregator->end == 0 || extent->first < aggregator->first)
        aggregator->first = extent->first;
    size_t at = 0;
    for (; extent < end; extent++) {
        for (size_t i = 0; i < extent->count; i++, data += extent->length) {
            at = extent->first + i * extent->stride;
            memcpy(aggregator->block + at, data, extent->length);
            set_bits(aggregator->filled, at, at + extent->length);
        }
    }
    if (at + end[-1].length > aggregator->end)
        aggregator->end = at + end[-1].length;
}

void aggregator_listen(struct aggregator *aggregator, int header_tag)
{
    aggregator->header_tag = header_tag;
    aggregator->stage = AGGREGATOR_LISTENING;
    transfer_init(&aggregator->transfer, aggregator->comm, CONTEXT_USER, MPI_ANY_SOURCE, header_tag,
                  payload_bytes(&aggregator->header, sizeof aggregator->header));
    transfer_receive(&aggregator->transfer);
}

static void receive_contents(struct aggregator *aggregator)
{
    size_t size = aggregator->header.size;
    aggregator->stage = AGGREGATOR_RECEIVING;
    transfer_init(&aggregator->transfer, aggregator->comm, CONTEXT_USER,
                  aggregator->transfer.outcome.source, aggregator->tag,
                  payload_bytes(buffer_reserve(&aggregator->contents, size), size));
    transfer_receive(&aggregator->transfer);
}

bool aggregator_advance(struct aggregator *aggregator, bool all_sent, struct fault *fault)
{
    struct transfer *transfer = &aggregator->transfer;
    if (aggregator->stage == AGGREGATOR_LISTENING && all_sent) {
        aggregator->stage = AGGREGATOR_STOPPING;
        if (!transfer_is_done(transfer))
            transfer_cancel(transfer);
        return true;
    }
    if (aggregator->stage == AGGREGATOR_IDLE || !transfer_is_done(transfer))
        return false;
    if (aggregator->stage == AGGREGATOR_STOPPING) {
        aggregator->stage = AGGREGATOR_IDLE;
    } else if (fault_from_transfer(fault, transfer)) {
        /* Others may still wait for us. With a rank lost, the next try may fail at once too. */
        aggregator_listen(aggregator, aggregator->header_tag);
        return transfer_is_done(transfer) && !transfer->outcome.error;
    } else if (aggregator->stage == AGGREGATOR_LISTENING) {
        receive_contents(aggregator);
    } else {
        unpack(aggregator);
        aggregator_listen(aggregator, aggregator->header_tag);
    }
    return true;
}

void aggregator_flush(struct aggregator *aggregator, struct disk *disk, MPI_Offset position,
                      struct fault *fault)
{
    size_t end = aggregator->end;
    if (end == 0)
        return;
    disk_learn_limit(disk);
    for (size_t at = aggregator->first; at < end && !fault->class;) {
        size_t gap = find_bit(aggregator->filled, at, end, false);
        disk_write(disk, position + (MPI_Offset)at, aggregator->block + at, gap - at, fault);
        at = find_bit(aggregator->filled, gap, end, true);
    }
    size_t word = aggregator->first / WORD_BITS;
    memset(aggregator->filled + word, 0, (words_for(end) - word) * sizeof(uint64_t));
    aggregator->end = 0;
}

void aggregator_free(struct aggregator *aggregator)
{
    buffer_free(&aggregator->contents);
    free(aggregator->block);
    free(aggregator->filled);
}
