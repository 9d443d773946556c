/*
 * The customary rows: latency, bandwidth, the common collectives, and a put.
 *
 * Unlike the other families, they resend an unchanged buffer that nobody reads, which flatters
 * the caches. Only pingpong-rw writes and reads its messages. Ping-pong rows give half a round
 * trip. bcast and reduce move the root on at each call, so that a root cannot run far ahead. For
 * alltoall, the size is that of one block.
 */
#include "bench.h"

#include <string.h>

enum {
    WINDOW_MAX = 64,
    WINDOW_BYTES = 16 * MIB,
    STRIDE = 2
};

static void prepare_changing(struct run *run)
{
    run_allocate_buffers(run, run->words);
}

static void prepare_plain(struct run *run)
{
    run->constant = true;
    run_allocate_buffers(run, run->words);
}

/* ---- point to point ---- */

static void round_trip(struct run *run, int count, MPI_Datatype type)
{
    if (leader)
        MPI_Send(run->out, count, type, peer, TAG_DATA, WORLD);
    MPI_Recv(run->in, count, type, peer, TAG_DATA, WORLD, MPI_STATUS_IGNORE);
    if (!leader)
        MPI_Send(run->out, count, type, peer, TAG_DATA, WORLD);
}

static void core_pingpong(struct run *run)
{
    round_trip(run, run->words, MPI_DOUBLE);
}

static void write_and_send(struct run *run)
{
    produce(run, run->out, 0, run->words);
    MPI_Send(run->out, run->words, MPI_DOUBLE, peer, TAG_DATA, WORLD);
}

static void core_pingpong_rw(struct run *run)
{
    if (leader)
        write_and_send(run);
    MPI_Recv(run->in, run->words, MPI_DOUBLE, peer, TAG_DATA, WORLD, MPI_STATUS_IGNORE);
    consume(run->in, run->words);
    if (!leader)
        write_and_send(run);
}

static bool core_pingpong_correct(struct run *run)
{
    return holds(run, run->in, run->words, peer, 0);
}

static void prepare_vector(struct run *run)
{
    run_allocate_buffers(run, (size_t)run->words * STRIDE);
    MPI_Type_vector(run->words, 1, STRIDE, MPI_DOUBLE, &run->type);
    MPI_Type_commit(&run->type);
}

static void core_vector(struct run *run)
{
    round_trip(run, 1, run->type);
}

static bool core_vector_correct(struct run *run)
{
    for (size_t i = 0; i < run->buffer_words; i++)
        if (run->in[i] != (i % STRIDE ? 0 : pattern(peer, i)))
            return false;
    return true;
}

static void prepare_window(struct run *run)
{
    run->constant = true;
    run->window = WINDOW_BYTES / run->size < WINDOW_MAX ? WINDOW_BYTES / run->size : WINDOW_MAX;
    run_allocate_buffers(run, (size_t)run->words * run->window);
    run_allocate_requests(run, run->window);
}

/* A window of messages, each with a buffer of its own, then an empty reply. */
static void core_stream(struct run *run)
{
    for (int i = 0; i < run->window; i++) {
        size_t at = (size_t)i * run->words;
        MPI_Request *request = &run->requests[i];
        if (leader)
            MPI_Isend(run->out + at, run->words, MPI_DOUBLE, peer, TAG_DATA, WORLD, request);
        else
            MPI_Irecv(run->in + at, run->words, MPI_DOUBLE, peer, TAG_DATA, WORLD, request);
    }
    MPI_Waitall(run->window, run->requests, no_statuses);
    if (leader)
        MPI_Recv(NULL, 0, MPI_BYTE, peer, TAG_ACK, WORLD, MPI_STATUS_IGNORE);
    else
        MPI_Send(NULL, 0, MPI_BYTE, peer, TAG_ACK, WORLD);
}

static bool core_stream_correct(struct run *run)
{
    return leader || holds(run, run->in, run->buffer_words, peer, 0);
}

/* ---- collectives ---- */

static void core_barrier(struct run *run)
{
    (void)run;
    MPI_Barrier(WORLD);
}

static void core_bcast(struct run *run)
{
    int root = root_of(run->done);

    MPI_Bcast(rank == root ? run->out : run->in, run->words, MPI_DOUBLE, root, WORLD);
}

static bool core_bcast_correct(struct run *run)
{
    int root = root_of(run->done - 1);

    return rank == root || holds(run, run->in, run->words, root, 0);
}

static void core_allreduce(struct run *run)
{
    MPI_Allreduce(run->out, run->in, run->words, MPI_DOUBLE, MPI_SUM, WORLD);
}

static bool core_allreduce_correct(struct run *run)
{
    return holds_sum(run, run->in, run->words, ranks, 0);
}

static void core_reduce(struct run *run)
{
    MPI_Reduce(run->out, run->in, run->words, MPI_DOUBLE, MPI_SUM, root_of(run->done), WORLD);
}

static bool core_reduce_correct(struct run *run)
{
    return rank != root_of(run->done - 1) || core_allreduce_correct(run);
}

static void prepare_alltoall(struct run *run)
{
    run->constant = true;
    run_allocate_buffers(run, (size_t)run->words * ranks);
}

static void core_alltoall(struct run *run)
{
    MPI_Alltoall(run->out, run->words, MPI_DOUBLE, run->in, run->words, MPI_DOUBLE, WORLD);
}

static bool core_alltoall_correct(struct run *run)
{
    size_t words = run->words;

    for (int owner = 0; owner < ranks; owner++)
        if (!holds(run, run->in + owner * words, words, owner, rank * words))
            return false;
    return true;
}

/* ---- one-sided, passive target: the peer waits in the next collective ---- */

static void prepare_locked(struct run *run)
{
    int padded = run->size + PAGE_BYTES - run->size % PAGE_BYTES; /* ranks share no cache line */

    prepare_plain(run);
    MPI_Win_allocate(padded, 1, MPI_INFO_NULL, WORLD, &run->exposed, &run->win);
    MPI_Win_lock_all(0, run->win);
    run->locked = true;
}

static void clear_exposed(struct run *run)
{
    memset(run->exposed, 0, run->size);
}

static void core_put(struct run *run)
{
    if (!leader)
        return;
    MPI_Put(run->out, run->words, MPI_DOUBLE, peer, 0, run->words, MPI_DOUBLE, run->win);
    MPI_Win_flush(peer, run->win);
}

static bool core_put_correct(struct run *run)
{
    return leader || holds(run, run->exposed, run->words, peer, 0);
}

static void set_counter(struct run *run)
{
    memcpy(run->exposed, &run->done, sizeof run->done);
}

static void core_fetch_op(struct run *run)
{
    static const long one = 1;

    if (!leader)
        return;
    MPI_Fetch_and_op(&one, run->in, MPI_LONG, peer, 0, MPI_SUM, run->win);
    MPI_Win_flush(peer, run->win);
}

static bool core_fetch_op_correct(struct run *run)
{
    long value;

    memcpy(&value, leader ? run->in : run->exposed, sizeof value);
    return value == (leader ? run->done - 1 : run->done);
}

void core_rows(void)
{
    const struct {
        const char *name;
        const int *sizes;
        struct method method;
    } rows[] = {
        {"pingpong",
         SIZES(8, KIB, 64 * KIB, 4 * MIB),
         {.prepare = prepare_plain,
          .step = core_pingpong,
          .correct = core_pingpong_correct,
          .paired = true,
          .metric = HALF_TRIP}},
        {"pingpong-rw",
         SIZES(KIB, 64 * KIB, 4 * MIB),
         {.prepare = prepare_changing,
          .step = core_pingpong_rw,
          .correct = core_pingpong_correct,
          .paired = true,
          .metric = HALF_TRIP}},
        {"msgrate",
         SIZES(8),
         {.prepare = prepare_window,
          .step = core_stream,
          .correct = core_stream_correct,
          .paired = true,
          .metric = MESSAGE_RATE}},
        {"bandwidth",
         SIZES(64 * KIB, 4 * MIB),
         {.prepare = prepare_window,
          .step = core_stream,
          .correct = core_stream_correct,
          .paired = true,
          .metric = BANDWIDTH}},
        {"vector",
         SIZES(64 * KIB),
         {.prepare = prepare_vector,
          .step = core_vector,
          .correct = core_vector_correct,
          .paired = true,
          .metric = HALF_TRIP}},
        {"barrier", SIZES(0), {.step = core_barrier}},
        {"bcast",
         SIZES(8, 8 * KIB, MIB),
         {.prepare = prepare_plain, .step = core_bcast, .correct = core_bcast_correct}},
        {"reduce",
         SIZES(8, 8 * KIB, MIB),
         {.prepare = prepare_plain, .step = core_reduce, .correct = core_reduce_correct}},
        {"allreduce",
         SIZES(8, 8 * KIB, MIB),
         {.prepare = prepare_plain, .step = core_allreduce, .correct = core_allreduce_correct}},
        {"alltoall",
         SIZES(8, 8 * KIB, MIB),
         {.prepare = prepare_alltoall, .step = core_alltoall, .correct = core_alltoall_correct}},
        {"put",
         SIZES(8, 64 * KIB),
         {.prepare = prepare_locked,
          .reset = clear_exposed,
          .step = core_put,
          .correct = core_put_correct,
          .paired = true}},
        {"fetch-op",
         SIZES(8),
         {.prepare = prepare_locked,
          .reset = set_counter,
          .step = core_fetch_op,
          .correct = core_fetch_op_correct,
          .paired = true}},
    };

    for (size_t i = 0; i < LENGTH(rows); i++)
        bench_rows(rows[i].name, &rows[i].method, NULL, rows[i].sizes);
}
