/* agreement: the ranks of a file put their votes together, and all learn the result. No rank learns
 * it before all have voted.
 *
 * It is not one of the collectives in coll/, because a nonblocking write holds as many of them as
 * its data needs, from inside a poll and so in no fixed order with other writes. */
#pragma once

#include "mpi/io/fault.h"
#include "mpi/io/hints.h"
#include "mpi/p2p/transfer.h"

struct vote {
    /* The result spans all ranges of places. One is empty unless `first` lies before `end`. */
    MPI_Offset first;
    MPI_Offset end;

    /* Of the file, or 0 if that is not known. The result has any that is known. */
    uint64_t identity;

    /* These are true in the result if they are in any vote. */
    bool interleaved; /* also becomes true when ranges overlap */
    bool differs;     /* also becomes true when `same` is not, or known identities are not */
    bool scattered;
    bool independent;

    /* The result has these from rank 0. */
    int64_t same[2];
    int64_t result;
    struct merge_hints hints;

    int culprit;
    struct fault fault; /* of the lowest rank that has one */
};

struct agreement {
    struct vote vote; /* ours, and in the end the result */
    struct vote heard;
    struct comm *comm;
    int tag;
    enum {
        AGREEMENT_HEARING_CHILDREN,
        AGREEMENT_TELLING_PARENT,
        AGREEMENT_HEARING_PARENT,
        AGREEMENT_TELLING_CHILDREN,
        AGREEMENT_REACHED,
    } stage;
    int64_t distance; /* to the child or parent whose turn it is */
    struct transfer transfer;
};

/* Under the VCI's lock, with `vote` filled in. Neither waits. */
void agreement_begin(struct agreement *agreement, struct comm *comm, int tag);

/* Returns whether anything moved. */
bool agreement_advance(struct agreement *agreement);

/* Puts the result's fault, which names its rank, in FAULT unless that has one. */
int agreement_blame(const struct agreement *agreement, struct fault *fault);
