/* The buffers of a row, what they hold, and how that is checked. */
#include "bench.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static volatile double sink;

void *run_allocate(struct run *run, size_t bytes)
{
    char *block = run->block_count < BLOCKS_MAX ? malloc(bytes + PAGE_BYTES) : NULL;

    if (!block) {
        fprintf(stderr, "mpi-bench: out of memory\n");
        exit(1);
    }
    run->blocks[run->block_count++] = block;
    return block + PAGE_BYTES - (uintptr_t)block % PAGE_BYTES;
}

void run_allocate_buffers(struct run *run, size_t words)
{
    run->buffer_words = words;
    run->out = run_allocate(run, words * sizeof(double));
    run->in = run_allocate(run, words * sizeof(double));
}

void run_allocate_requests(struct run *run, int count)
{
    run->request_count = count;
    run->requests = run_allocate(run, count * sizeof(MPI_Request));
    for (int i = 0; i < count; i++)
        run->requests[i] = MPI_REQUEST_NULL;
}

double pattern(int owner, size_t i)
{
    return (double)((size_t)owner * 8191 + i % 1000003 + 1);
}

void fill(double *buffer, size_t words, int owner)
{
    for (size_t i = 0; i < words; i++)
        buffer[i] = pattern(owner, i);
}

static double stamp(int owner, long step)
{
    return (double)(step * ranks + owner);
}

void produce(const struct run *run, double *buffer, size_t first, size_t words)
{
    double value = stamp(rank, run->done);
    size_t first_line = (first + WORDS_PER_LINE - 1) / WORDS_PER_LINE;

    for (size_t i = first_line * WORDS_PER_LINE; i < first + words; i += WORDS_PER_LINE)
        buffer[i] = value;
}

void consume(const double *buffer, size_t words)
{
    double sum = 0;

    for (size_t i = 0; i < words; i += WORDS_PER_LINE)
        sum += buffer[i];
    sink = sum;
}

double expected(const struct run *run, int owner, size_t i)
{
    if (run->constant || i % WORDS_PER_LINE != 0)
        return pattern(owner, i);
    return stamp(owner, run->done - 1);
}

bool holds(const struct run *run, const double *buffer, size_t words, int owner, size_t first)
{
    for (size_t i = 0; i < words; i++)
        if (buffer[i] != expected(run, owner, first + i))
            return false;
    return true;
}

bool holds_sum(const struct run *run, const double *buffer, size_t words, int owners, size_t first)
{
    for (size_t i = 0; i < words; i++) {
        double sum = 0;
        for (int owner = 0; owner < owners; owner++)
            sum += expected(run, owner, first + i);
        if (buffer[i] != sum)
            return false;
    }
    return true;
}
