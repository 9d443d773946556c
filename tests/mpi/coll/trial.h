/* trial: one collective with random arguments, in a random form, on one of several communicators.
 * Every element is a 32-bit number that any rank can work out, which gives the reference. */
#pragma once

#include "tests/mpi/case.h"

enum form {
    BLOCKING,
    NONBLOCKING,
    PERSISTENT,
    FORM_COUNT,
};

struct trial {
    MPI_Comm comm;
    bool is_inter;
    int side; /* which group of an intercommunicator is ours: 0 or 1 */
    int rank;
    int size;
    int peers;
    int peer_side;

    uint32_t seed;
    enum form form;
    bool in_place;
    int count;     /* near one of the sizes at which algorithms change */
    int root;      /* as the call wants it */
    int root_side; /* and the same at every rank */
    int root_rank;
    bool is_root;
    bool has_root_as_peer;

    int run; /* from 1; a persistent collective has several, each with other values */
    int runs;
    MPI_Request request;
};

/* Calls TEST for a series of trials on each kind of communicator. */
void trials_run(void (*test)(struct trial *trial), bool with_intercommunicators);

/* Does so on COMM alone. */
void trials_run_on(MPI_Comm comm, int side, int count, void (*test)(struct trial *trial));

/* Of the lower third of WORLD, side 0, and the rest. */
MPI_Comm make_intercommunicator(int *side);

/* The condition of the loop around TRIAL_CALL. */
bool trial_next_run(struct trial *trial);

/* Runs the collective once, to its end. */
#define TRIAL_CALL(trial, name, nonblocking_name, ...)                                             \
    do {                                                                                           \
        if ((trial)->form == BLOCKING)                                                             \
            MPI_##name(__VA_ARGS__, (trial)->comm);                                                \
        else if ((trial)->form == NONBLOCKING)                                                     \
            MPI_##nonblocking_name(__VA_ARGS__, (trial)->comm, &(trial)->request);                 \
        else if ((trial)->run == 1)                                                                \
            MPI_##name##_init(__VA_ARGS__, (trial)->comm, MPI_INFO_NULL, &(trial)->request);       \
        trial_finish_call(trial);                                                                  \
    } while (0)

void trial_finish_call(struct trial *trial);

/* The same at every rank for the same KEY, and in every run. */
uint32_t trial_draw(const struct trial *trial, uint32_t key, uint32_t limit);

/* A stream of values is named by a sender and, if each receiver gets others, the receiver. */
enum {
    ANYONE = 999
};
uint32_t stream_of(int side, int from, int to);
uint32_t trial_value(const struct trial *trial, uint32_t stream, int index);

/* From 0, which is common, to trial->count. */
int trial_count_for(const struct trial *trial, uint32_t stream);

/* Elements in one of several layouts, with guard words between and around them. */
struct array {
    void *start;
    MPI_Datatype type;
    int stride; /* in words */
    int offset;
    int count;
    uint32_t *words;
    int word_count;
};

/* KEY picks the layout, which differs between ranks. With PLAIN the type is a predefined one. */
enum {
    PLAIN = -1
};
struct array array_create(const struct trial *trial, int count, int key);

/* Also checks the guards. */
void array_destroy(struct array *array);

uint32_t *array_at(const struct array *array, int index);
void array_fill(const struct array *array, const struct trial *trial, int first, int count,
                uint32_t stream);
void array_expect(const struct array *array, const struct trial *trial, int first, int count,
                  uint32_t stream);

/* Where the blocks of a "v" collective lie: in reverse order, with gaps. */
struct spread {
    int *counts;
    int *displacements;
    int total;
};

struct spread spread_create(int block_count);

/* Once the counts are set. */
void spread_place(struct spread *spread, int block_count);
