/* agreement: an allreduce among the ranks of a file. It merges their errors, the ranges that they
 * access and the arguments that must match. No rank learns the result before all have contributed.
 *
 * It is not one of the collectives in coll/, because a nonblocking write holds as many of them as
 * its data needs, from inside a poll and so in no fixed order with other writes. */
#pragma once

#include "mpi/coll/schedule/tree.h"
#include "mpi/io/disk/fault.h"
#include "mpi/io/hints.h"
#include "mpi/p2p/transfer.h"

struct agreement_value {
    /* Positions in the file; the result spans all ranks'. Empty unless `first` lies before
     * `end`. */
    MPI_Offset first;
    MPI_Offset end;

    /* Of the file, or 0 if that is not known. The result has any that is known. */
    uint64_t identity;

    /* These are true in the result if they are true at any rank. */
    bool interleaved; /* also becomes true when ranges overlap */
    bool differs;     /* also becomes true when `same` is not, or known identities are not */
    bool scattered;
    bool independent;
    bool needs_sync;

    /* The result has these from rank 0. */
    int64_t same[2];
    int64_t result;
    struct merge_hints hints;

    int failed_rank;
    struct fault fault; /* of the lowest rank that has one */
};

/* Starts zeroed, and can be used again once it is reached. */
struct agreement {
    struct agreement_value value; /* ours, and in the end the result */
    struct agreement_value received;
    struct comm *comm;
    int tag;
    enum {
        AGREEMENT_RECEIVING_FROM_CHILDREN,
        AGREEMENT_EXCHANGING, /* with the parent, or at rank 0 with the last child */
        AGREEMENT_SENDING_TO_CHILDREN,
        AGREEMENT_REACHED,
    } stage;
    struct coll_tree tree;
    int last_child; /* of rank 0 */
    int child;      /* counts up while we receive from the children, and down while we send */
    struct transfer send;
    struct transfer receive;
};

/* Under the VCI's lock, with `value` filled in. Neither waits. */
void agreement_begin(struct agreement *agreement, struct comm *comm, int tag);

/* Returns whether anything moved. */
bool agreement_advance(struct agreement *agreement);

/* The transfer that keeps it from advancing, or NULL. */
struct transfer *agreement_awaited(struct agreement *agreement);

/* Puts the result's fault, which names its rank, in FAULT unless that has one. */
int agreement_take_fault(const struct agreement *agreement, struct fault *fault);
