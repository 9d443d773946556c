/*
 * Times one row and checks its result.
 *
 * Steps run back to back in batches. A figure is the median of up to BATCHES of them, each taken
 * from the slowest rank. A batch counts only if the distance is the same before and after it.
 * The length of a batch follows the clock, so a slow library gets fewer steps and batches, not a
 * longer run. Such rows are noisy: raise -t when ranks outnumber cores.
 */
#include "bench.h"

#include <stdlib.h>
#include <string.h>

enum {
    BATCHES = 7,
    STEPS_MAX = 1 << 24
};

static bool takes_part(const struct method *method)
{
    return !method->paired || peer < ranks;
}

static bool true_anywhere(bool condition)
{
    int mine = condition, any;

    MPI_Allreduce(&mine, &any, 1, MPI_INT, MPI_LOR, WORLD);
    return any;
}

static bool past(double deadline)
{
    return true_anywhere(MPI_Wtime() > deadline);
}

/* The seconds that the slowest rank needs. */
static double time_batch(const struct method *method, struct run *run, long steps)
{
    double slowest;

    if (!takes_part(method))
        steps = 0;
    MPI_Barrier(WORLD);
    double start = MPI_Wtime();
    for (long i = 0; i < steps; i++, run->done++)
        method->step(run);
    double mine = MPI_Wtime() - start;
    MPI_Allreduce(&mine, &slowest, 1, MPI_DOUBLE, MPI_MAX, WORLD);
    return slowest;
}

/* Finding the length is also the warm-up. */
static long batch_length(const struct method *method, struct run *run, double seconds,
                         double deadline)
{
    for (long steps = 1;; steps *= 4) {
        double took = time_batch(method, run, steps);
        if (took >= seconds / 4)
            return (long)((double)steps * seconds / took) + 1;
        if (steps >= STEPS_MAX || past(deadline))
            return steps;
    }
}

static int by_value(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;

    return (x > y) - (x < y);
}

static double median(double *samples, int count)
{
    if (count == 0)
        return 0;
    qsort(samples, count, sizeof *samples, by_value);
    return (samples[(count - 1) / 2] + samples[count / 2]) / 2;
}

static void time_steps(const struct method *method, struct run *run, double budget,
                       double seconds[DISTANCES])
{
    double samples[DISTANCES][BATCHES];
    int counts[DISTANCES] = {0}, total = 0;

    time_batch(method, run, 1); /* connections and page faults */
    double deadline = MPI_Wtime() + 2 * budget;
    long steps = batch_length(method, run, budget / (BATCHES + 1), deadline);
    enum distance before = distance_now();
    while (total == 0 || (total < BATCHES && !past(deadline))) {
        double took = time_batch(method, run, steps);
        enum distance after = distance_now();
        if (after == before) {
            samples[after][counts[after]++] = took / (double)steps;
            total++;
        }
        before = after;
    }
    for (int distance = 0; distance < DISTANCES; distance++)
        seconds[distance] = median(samples[distance], counts[distance]);
}

/* Makes local stores and remote updates of the window visible to everybody. */
static void synchronize(const struct run *run)
{
    if (run->locked)
        MPI_Win_sync(run->win);
    MPI_Barrier(WORLD);
    if (run->locked)
        MPI_Win_sync(run->win);
}

static void reset_row(const struct method *method, struct run *run)
{
    if (run->out) {
        fill(run->out, run->buffer_words, rank);
        memset(run->in, 0, run->buffer_words * sizeof(double));
    }
    if (method->reset)
        method->reset(run);
    synchronize(run);
}

/* Wipes the destinations, takes one more step, and looks at what arrived. */
static bool check_step(const struct method *method, struct run *run)
{
    reset_row(method, run);
    time_batch(method, run, 1);
    synchronize(run);
    if (method->correct && takes_part(method) && !method->correct(run))
        run->wrong = true;
    return !true_anywhere(run->wrong);
}

static void free_handles(struct run *run)
{
    for (int i = 0; i < run->request_count; i++)
        if (run->requests[i] != MPI_REQUEST_NULL)
            MPI_Request_free(&run->requests[i]);
    if (run->locked)
        MPI_Win_unlock_all(run->win);
    if (run->win != MPI_WIN_NULL)
        MPI_Win_free(&run->win);
    if (run->type != MPI_DATATYPE_NULL)
        MPI_Type_free(&run->type);
    if (run->op != MPI_OP_NULL)
        MPI_Op_free(&run->op);
    if (run->comm != MPI_COMM_NULL)
        MPI_Comm_free(&run->comm);
    for (int i = 0; i < run->block_count; i++)
        free(run->blocks[i]);
}

struct timing measure_row(const struct method *method, const void *variant, int size, double budget)
{
    struct run run = {.variant = variant,
                      .size = size,
                      .words = size / (int)sizeof(double),
                      .window = 1,
                      .comm = MPI_COMM_NULL,
                      .type = MPI_DATATYPE_NULL,
                      .op = MPI_OP_NULL,
                      .win = MPI_WIN_NULL};
    struct timing timing;

    if (method->prepare)
        method->prepare(&run);
    reset_row(method, &run);
    time_steps(method, &run, budget, timing.seconds);
    timing.window = run.window;
    timing.correct = check_step(method, &run);
    if (method->finish)
        method->finish(&run);
    free_handles(&run);
    return timing;
}
