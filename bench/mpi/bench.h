/* What the families of rows share with the harness. main.c describes the benchmark. */
#ifndef BENCH_MPI_BENCH_H
#define BENCH_MPI_BENCH_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

/* Open MPI 5 has the MPI-4 calls that are used here, although it reports MPI-3.1. */
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define HAVE_MPI_4 1
#else
#define HAVE_MPI_4 0
#endif

#define WORLD MPI_COMM_WORLD
#define LENGTH(array) (sizeof(array) / sizeof *(array))

/* A list of sizes for bench_rows. */
#define SIZES(...) ((const int[]){__VA_ARGS__, -1})

enum {
    KIB = 1024,
    MIB = 1024 * 1024,
    PAGE_BYTES = 4096,
    WORDS_PER_LINE = 8,
    BLOCKS_MAX = 8
};

enum {
    TAG_DATA,
    TAG_ACK
};

/* Ranks 2k and 2k+1 are each other's peers, and the even one leads. */
extern int rank, ranks, peer;
extern bool leader;

/* MPI_STATUSES_IGNORE, in a form that gcc does not take for an array that is too short. */
extern MPI_Status *no_statuses;

/* One row while it is measured. The harness frees the handles that are set. */
struct run {
    const void *variant; /* what the family gave to bench_rows */
    int size;            /* bytes, or a number of things */
    int words;           /* whole doubles in that many bytes */
    int window;          /* messages in one step, for the rates */
    long done;           /* steps completed */
    bool constant;       /* the data is never stamped */
    bool wrong;          /* a step saw a wrong result */

    double *out, *in;
    size_t buffer_words;

    MPI_Comm comm;
    MPI_Datatype type;
    MPI_Op op;
    MPI_Request *requests;
    int request_count;
    MPI_Win win;
    bool locked;     /* win is in an epoch of MPI_Win_lock_all */
    double *exposed; /* this rank's part of win */

    void *blocks[BLOCKS_MAX];
    int block_count;
};

enum metric {
    PER_STEP,
    HALF_TRIP,
    MESSAGE_RATE,
    BANDWIDTH
};

/* How a row is run. All ranks call prepare, reset and finish. Only step is required. */
struct method {
    void (*prepare)(struct run *);
    void (*reset)(struct run *);   /* before the timing, and before the step that is checked */
    void (*step)(struct run *);    /* what is timed */
    bool (*correct)(struct run *); /* is the result of that step right? */
    void (*finish)(struct run *);
    bool paired; /* an odd last rank takes no steps */
    enum metric metric;
};

/* Roots take turns, so that none can run far ahead of the other ranks. */
static inline int root_of(long step)
{
    return (int)(step % ranks);
}

/* ---- main.c ---- */

/* Measures and prints a row for each of the sizes that the command line selects. */
void bench_rows(const char *name, const struct method *method, const void *variant,
                const int *sizes);

/* ---- distance.c ---- */

enum distance {
    DISTANCE_ANY,
    DISTANCE_NEAR,
    DISTANCE_FAR,
    DISTANCES
};

/* Both are collective. Without distance_open, the distance is always DISTANCE_ANY. */
void distance_open(void);
enum distance distance_now(void);

/* ---- measure.c ---- */

struct timing {
    double seconds[DISTANCES]; /* for one step, or 0 where there was no sample */
    int window;
    bool correct;
};

struct timing measure_row(const struct method *method, const void *variant, int size,
                          double budget);

/* ---- data.c: payloads are doubles that hold integers, so that sums are exact ---- */

/* These last as long as the row. Memory is page-aligned, so that no library is lucky. */
void *run_allocate(struct run *run, size_t bytes);
void run_allocate_buffers(struct run *run, size_t words);
void run_allocate_requests(struct run *run, int count);

/* Word i of owner's data before any stamp. */
double pattern(int owner, size_t i);
void fill(double *buffer, size_t words, int owner);

/*
 * Stand for an application's work on its data. They touch one word in each cache line, which
 * causes all of the traffic and takes little time. produce stamps buffer[first..first+words)
 * with the rank and the step.
 */
void produce(const struct run *run, double *buffer, size_t first, size_t words);
void consume(const double *buffer, size_t words);

/* Word i of owner's data in the last step. */
double expected(const struct run *run, int owner, size_t i);

/* Do these words hold owner's data from index first on? */
bool holds(const struct run *run, const double *buffer, size_t words, int owner, size_t first);

/* The same for the sum of the data of ranks 0 to owners - 1. */
bool holds_sum(const struct run *run, const double *buffer, size_t words, int owners, size_t first);

/* ---- the families ---- */

void core_rows(void);
void send_rows(void);
void match_rows(void);
void type_rows(void);
void coll_rows(void);
void icoll_rows(void);
void neighbor_rows(void);
void reduction_rows(void);
void object_rows(void);
void rma_rows(void);
void window_rows(void);
void io_rows(void);

#endif
