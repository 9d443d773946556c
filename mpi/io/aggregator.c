#include "mpi/io/aggregator.h"

#include "base/memory.h"
#include "mpi/io/disk/run_writer.h"

#include <stdlib.h>
#include <sys/param.h>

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

static void clear_words(uint64_t *words, size_t first, size_t end)
{
    if (first < end)
        memset(words + first, 0, (end - first) * sizeof *words);
}

/* Only the words of the range in use are cleared, so a small write does not pay for a block. */
static void widen(struct aggregator *aggregator, size_t first, size_t end)
{
    if (aggregator->end == 0) {
        clear_words(aggregator->filled, first / WORD_BITS, words_for(end));
        aggregator->first = first;
    } else {
        clear_words(aggregator->filled, first / WORD_BITS, aggregator->first / WORD_BITS);
        clear_words(aggregator->filled, words_for(aggregator->end), words_for(end));
        aggregator->first = MIN(aggregator->first, first);
    }
    aggregator->end = MAX(aggregator->end, end);
}

void aggregator_add(struct aggregator *aggregator, const struct block_header *header,
                    const void *contents)
{
    if (!aggregator->filled) {
        size_t words = words_for(aggregator->block_size);
        aggregator->filled = memory_resize(NULL, words, sizeof(uint64_t) + WORD_BITS);
        aggregator->block = (char *)(aggregator->filled + words);
    }
    const struct strided_extent *extent = contents;
    const struct strided_extent *last = extent + header->extent_count - 1;
    const char *data = (const char *)(last + 1);
    widen(aggregator, extent->first,
          last->first + (size_t)(last->count - 1) * last->stride + last->length);
    for (; extent <= last; extent++) {
        for (size_t i = 0; i < extent->count; i++, data += extent->length) {
            size_t at = extent->first + i * extent->stride;
            memcpy(aggregator->block + at, data, extent->length);
            set_bits(aggregator->filled, at, at + extent->length);
        }
    }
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
        aggregator_add(aggregator, &aggregator->header, aggregator->contents.data);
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
    struct run_writer writer;
    char *packed = aggregator->block + aggregator->first;
    run_writer_begin(&writer, disk, packed, fault);
    for (size_t at = aggregator->first; at < end && !fault->class;) {
        size_t gap = find_bit(aggregator->filled, at, end, false);
        /* The writer takes the runs without their gaps. */
        if (at > aggregator->first)
            memmove(packed, aggregator->block + at, gap - at);
        packed += gap - at;
        run_writer_add(&writer, position + (MPI_Offset)at, gap - at);
        at = find_bit(aggregator->filled, gap, end, true);
    }
    run_writer_flush(&writer);
    aggregator->end = 0;
}

void aggregator_free(struct aggregator *aggregator)
{
    buffer_free(&aggregator->contents);
    free(aggregator->filled);
}
