/* reduction: an operation on vectors of one type, and the buffers that hold such vectors. */
#pragma once

#include "mpi/coll/schedule/schedule.h"
#include "mpi/datatype/device_payload.h"
#include "mpi/datatype/op/op.h"

#include <sys/param.h>

struct reduction {
    struct op *op;
    struct datatype *type;
    op_kernel *kernel; /* may be NULL */
};

/* One rank's buffers for a reduction. IN may be OUT. OUT is used only at a rank that gets a
 * result. */
struct vectors {
    const struct reduction *reduction;
    const void *in;
    void *out;
    MPI_Count count;
};

/* Checks the operation and both buffers. The counts are in elements. */
int reduction_check(const void *sendbuf, MPI_Count send_count, const void *recvbuf,
                    MPI_Count receive_count, const struct datatype *type, const struct op *op,
                    bool may_be_in_place);

/* The whole reduction, for a communicator of one rank. Returns MPI_SUCCESS. */
static inline int reduce_alone(const void *sendbuf, void *recvbuf, MPI_Count count,
                               struct datatype *type)
{
    struct payload from = payload_of_user(sendbuf, count, type);
    struct payload to = payload_of_user(recvbuf, count, type);
    if (sendbuf != MPI_IN_PLACE)
        payload_copy(&to, &from);
    return MPI_SUCCESS;
}

/* How many elements a rank gives and gets. */
struct reduction_counts {
    MPI_Count given;
    MPI_Count result;
};

/* Replaces buffers on a GPU by mirrors. */
void reduction_mirror(struct schedule *schedule, struct vectors *vectors,
                      struct reduction_counts counts);

/* SENDBUF may be MPI_IN_PLACE. */
static inline struct vectors reduction_begin(struct schedule *schedule, const void *sendbuf,
                                             void *recvbuf, struct reduction_counts counts,
                                             struct datatype *type, struct op *op)
{
    struct reduction *reduction = schedule_allocate(schedule, sizeof *reduction);
    *reduction = (struct reduction){op, type, op_kernel_for(op, type)};
    schedule_hold(schedule, op);
    schedule_hold(schedule, type);
    schedule->exact = true;
    struct vectors vectors = {reduction, sendbuf == MPI_IN_PLACE ? recvbuf : sendbuf, recvbuf,
                              MAX(counts.given, counts.result)};
    if (device_may_be_in_use())
        reduction_mirror(schedule, &vectors, counts);
    return vectors;
}

static inline size_t vectors_size(const struct vectors *vectors)
{
    return (size_t)(vectors->count * vectors->reduction->type->size);
}

/* BUFFER as a vector like these. */
static inline struct payload vectors_payload(const struct vectors *vectors, const void *buffer)
{
    return payload_of(buffer, vectors->count, vectors->reduction->type);
}

static inline char *reduction_element(const struct reduction *reduction, const void *buffer,
                                      MPI_Count index)
{
    return address_add(buffer, index * reduction->type->extent);
}

/* A buffer for COUNT elements. */
void *reduction_scratch(struct schedule *schedule, const struct reduction *reduction,
                        MPI_Count count);

/* OUT = LEFT op RIGHT. OUT may be RIGHT, but LEFT only where reduction_keeps_left says so. */
void reduction_combine(const struct reduction *reduction, const void *left, const void *right,
                       void *out, MPI_Count count);

/* A user's function always overwrites its right operand. */
static inline bool reduction_keeps_left(const struct reduction *reduction)
{
    return reduction->kernel != NULL;
}

/* A partial result that grows by one operand at a time, without needless copies. */
struct fold {
    struct schedule *schedule;
    const struct reduction *reduction;
    MPI_Count capacity;
    const void *value; /* at first the input, which is not written */
    void *buffers[2];  /* that may be written; NULL until needed */
};

/* RESULT is the buffer in which the caller would like the final value, or NULL. */
struct fold fold_begin(struct schedule *schedule, const struct vectors *vectors, void *result);

/* Where to receive the next operand. */
void *fold_receive_buffer(struct fold *fold);

/* Combines COUNT elements of the receive buffer, from FIRST on, with the value. The value's other
 * elements are undefined afterwards. */
void fold_add(struct fold *fold, bool on_the_left, MPI_Count first, MPI_Count count);
