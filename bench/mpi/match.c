/*
 * Many messages at once: the cost of matching them, and of completing their requests. The size is
 * the number of messages or partitions, of one cache line each. Both peers send and receive.
 */
#include "bench.h"

enum {
    TAG_READY = 32767
};

struct matching {
    bool unexpected; /* all messages arrive before the first receive is posted */
    bool reverse;    /* receives are posted in the opposite order to the sends */
    bool any_source;
    void (*complete)(struct run *);
};

static int *completed_indices;

static void prepare_lines(struct run *run)
{
    run_allocate_buffers(run, (size_t)run->size * WORDS_PER_LINE);
    run_allocate_requests(run, 2 * run->size);
    completed_indices = run_allocate(run, run->request_count * sizeof *completed_indices);
}

static bool lines_arrived(struct run *run)
{
    return holds(run, run->in, run->buffer_words, peer, 0);
}

static void wait_all(struct run *run)
{
    MPI_Waitall(run->request_count, run->requests, no_statuses);
}

static void wait_each(struct run *run)
{
    for (int i = 0; i < run->request_count; i++)
        MPI_Wait(&run->requests[i], MPI_STATUS_IGNORE);
}

static void wait_any(struct run *run)
{
    for (int index = 0; index != MPI_UNDEFINED;)
        MPI_Waitany(run->request_count, run->requests, &index, MPI_STATUS_IGNORE);
}

static void wait_some(struct run *run)
{
    for (int count = 0; count != MPI_UNDEFINED;)
        MPI_Waitsome(run->request_count, run->requests, &count, completed_indices, no_statuses);
}

static void test_all(struct run *run)
{
    for (int done = 0; !done;)
        MPI_Testall(run->request_count, run->requests, &done, no_statuses);
}

static void test_any(struct run *run)
{
    for (int index = 0, done = 0; !done || index != MPI_UNDEFINED;)
        MPI_Testany(run->request_count, run->requests, &index, &done, MPI_STATUS_IGNORE);
}

static void test_some(struct run *run)
{
    for (int count = 0; count != MPI_UNDEFINED;)
        MPI_Testsome(run->request_count, run->requests, &count, completed_indices, no_statuses);
}

static void post_receives(struct run *run, const struct matching *matching)
{
    int source = matching->any_source ? MPI_ANY_SOURCE : peer;

    for (int i = 0; i < run->size; i++) {
        int tag = matching->reverse ? run->size - 1 - i : i;
        MPI_Irecv(run->in + (size_t)tag * WORDS_PER_LINE, WORDS_PER_LINE, MPI_DOUBLE, source, tag,
                  WORLD, &run->requests[i]);
    }
}

static void post_sends(struct run *run)
{
    produce(run, run->out, 0, run->buffer_words);
    for (int tag = 0; tag < run->size; tag++)
        MPI_Isend(run->out + (size_t)tag * WORDS_PER_LINE, WORDS_PER_LINE, MPI_DOUBLE, peer, tag,
                  WORLD, &run->requests[run->size + tag]);
}

static void meet_peer(void)
{
    MPI_Sendrecv(NULL, 0, MPI_BYTE, peer, TAG_READY, NULL, 0, MPI_BYTE, peer, TAG_READY, WORLD,
                 MPI_STATUS_IGNORE);
}

static void matching_step(struct run *run)
{
    const struct matching *matching = run->variant;

    if (matching->unexpected) {
        post_sends(run);
        meet_peer();
        post_receives(run, matching);
    } else {
        post_receives(run, matching);
        meet_peer();
        post_sends(run);
    }
    matching->complete(run);
    consume(run->in, run->buffer_words);
}

/* Receives that nothing matches are posted, tested once, and cancelled. */
static void cancel_step(struct run *run)
{
    int count;

    post_receives(run, &(struct matching){0});
    MPI_Testsome(run->size, run->requests, &count, completed_indices, no_statuses);
    run->wrong |= count != 0;
    for (int i = 0; i < run->size; i++)
        MPI_Cancel(&run->requests[i]);
    wait_all(run);
}

static void empty_probe_step(struct run *run)
{
    int found;

    MPI_Iprobe(MPI_ANY_SOURCE, TAG_DATA, WORLD, &found, MPI_STATUS_IGNORE);
    run->wrong |= found;
}

#if HAVE_MPI_4
static void prepare_partitions(struct run *run)
{
    int words = *(const int *)run->variant;

    run_allocate_buffers(run, (size_t)run->size * words);
    run_allocate_requests(run, 2);
    if (peer >= ranks)
        return;
    MPI_Psend_init(run->out, run->size, words, MPI_DOUBLE, peer, TAG_DATA, WORLD, MPI_INFO_NULL,
                   &run->requests[0]);
    MPI_Precv_init(run->in, run->size, words, MPI_DOUBLE, peer, TAG_DATA, WORLD, MPI_INFO_NULL,
                   &run->requests[1]);
}

static void partitions_step(struct run *run)
{
    size_t words = run->buffer_words / run->size;

    MPI_Startall(2, run->requests);
    for (int partition = 0; partition < run->size; partition++) {
        produce(run, run->out, partition * words, words);
        MPI_Pready(partition, run->requests[0]);
    }
    wait_all(run);
    consume(run->in, run->buffer_words);
}

static void partition_rows(void)
{
    struct method method = {.prepare = prepare_partitions,
                            .step = partitions_step,
                            .correct = lines_arrived,
                            .paired = true};

    bench_rows("partitions", &method, &(int){WORDS_PER_LINE}, SIZES(1, 16, 2000));
    bench_rows("partitions-of-32k", &method, &(int){32 * KIB / (int)sizeof(double)}, SIZES(8));
}
#endif

void match_rows(void)
{
    struct method method = {
        .prepare = prepare_lines, .step = matching_step, .correct = lines_arrived, .paired = true};
    const int *two = SIZES(10, 300), *three = SIZES(10, 300, 3000);
    const struct {
        const char *name;
        const int *sizes;
        struct matching matching;
    } rows[] = {
        {"waitall", three, {.complete = wait_all}},
        {"wait", two, {.complete = wait_each}},
        {"waitany", two, {.complete = wait_any}},
        {"waitsome", two, {.complete = wait_some}},
        {"testall", two, {.complete = test_all}},
        {"testany", two, {.complete = test_any}},
        {"testsome", two, {.complete = test_some}},
        {"reverse", three, {.reverse = true, .complete = wait_all}},
        {"any-source", two, {.any_source = true, .complete = wait_all}},
        {"any-source-reverse", two, {.reverse = true, .any_source = true, .complete = wait_all}},
        {"unexpected", three, {.unexpected = true, .complete = wait_all}},
        {"unexpected-reverse", three, {.unexpected = true, .reverse = true, .complete = wait_all}},
    };

    for (size_t i = 0; i < LENGTH(rows); i++)
        bench_rows(rows[i].name, &method, &rows[i].matching, rows[i].sizes);
    bench_rows("cancel",
               &(struct method){.prepare = prepare_lines, .step = cancel_step, .paired = true},
               NULL, two);
    bench_rows("iprobe-empty", &(struct method){.step = empty_probe_step}, NULL, SIZES(0));
#if HAVE_MPI_4
    partition_rows();
#endif
}
