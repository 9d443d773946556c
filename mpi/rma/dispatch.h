/* dispatch: an order on its way, and the link to a target on which orders go. Every call but
 * link_destroy is made under the lock of the default channel. */
#pragma once

#include "mpi/p2p/transfer.h"
#include "mpi/rma/order.h"
#include "mpi/rma/window.h"

struct link {
    struct win *win;
    int rank;
    bool has_greeted;
    bool is_locked;        /* the service holds the lock for us, or has been told to */
    bool is_unconfirmed;   /* the last order has no answer, so the target may not have obeyed it */
    struct datatype *type; /* the last that was sent; retained */

    struct list dispatches; /* the oldest first */
    int dispatch_count;
    size_t held;     /* the bytes that they take up */
    uint64_t issued; /* how many there have been */
    struct outcome failure;

    bool is_busy; /* it may have something to complete, to unlock or to report */
    struct list_link in_busy;
};

enum dispatch_part {
    PART_HELLO,
    PART_ORDER,
    PART_BODY,
    PART_DATA, /* an operand that is apart, or an answer */
    PART_COUNT,
};

/* It frees itself when its transfers are done. */
struct dispatch {
    struct payload user; /* what a large put sends, or a fetch fills; its type is retained */

    struct link *link;
    struct list_link in_link;
    uint64_t number;
    size_t staged_size; /* of an answer that goes behind the body first */
    struct request *request;
    int confirmation;
    struct outcome failure;
    int unfinished;
    struct part {
        struct transfer transfer;
        struct dispatch *dispatch;
    } parts[PART_COUNT];

    struct order order;
    char body[];
};

struct link *link_to(struct win *win, int rank);

/* Nothing is under way on it. Accepts NULL. */
void link_destroy(struct link *link);
/* Waits until one more dispatch is not too much. */
int link_wait_for_room(struct link *link);

/* Waits for the dispatches so far, and reports the first failure since the last such call. */
int link_wait_for_all(struct link *link);

/* The caller fills `body` and `user`, and sends it without letting go of the lock. */
struct dispatch *dispatch_create(struct link *link, struct order order, size_t staged_size);

/* A request that ends with it, and reports its failure in place of the link. */
struct request *dispatch_make_request(struct dispatch *dispatch);

void dispatch_send(struct dispatch *dispatch);
