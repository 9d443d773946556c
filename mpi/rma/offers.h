/* offers: lets a target on our node apply a batch itself, if it is inside MPI anyway. That takes a
 * fraction of the time of the kernel's copy, which pays for every call and every run of bytes.
 *
 * Each such target has one board in shared memory, for all its windows, and looks at it in every
 * poll. One origin at a time holds the board, and puts offers on it. The target claims each before
 * it applies it. An offer that stays unclaimed for long is withdrawn, so the origin never depends
 * on the target. From then on nobody makes offers there until the target has polled again. */
#pragma once

#include "mpi/rma/batch.h"

enum {
    OFFERS_MAX = 8 /* on a board at once */
};

/* The target's side, for a window whose memory others reach through the kernel. Call these in
 * pairs, without any lock. */
void offers_accept(struct win *win);
void offers_refuse(void);

/* The rest is the origin's side, under the lock of the default VCI. */

struct offer_series {
    struct offer_board *board;
    const struct win *win;
    const struct target *target;
    int64_t patience; /* for each wait */
    uint32_t oldest;
    uint32_t count;     /* of the offers that have not been awaited */
    uint32_t ring_line; /* of the one that is reserved */
};

/* False if the target is not expected to come. */
bool offers_begin(struct offer_series *series, const struct win *win, const struct target *target,
                  int64_t patience);

/* Where to write the records of the next offer, with SIZE bytes for those and for the answer. All
 * offers of a series have the same SIZE, and only a single one may exceed 64 KiB. */
char *offers_reserve(struct offer_series *series, size_t size);
void offers_publish(struct offer_series *series, size_t records_size);

/* Waits for the oldest offer, and returns its answer and *ERROR as batch_apply does. NULL: that one
 * and all later ones have been withdrawn. */
const char *offers_await(struct offer_series *series, int *error);

/* Every offer has been awaited or withdrawn. The answers are gone after this. */
void offers_end(struct offer_series *series);
