/* pending_op: a packet on its way to a target, and the queue of those for each target. Every call
 * but target_queue_destroy is made under the lock of the default VCI. */
#pragma once

#include "mpi/p2p/transfer.h"
#include "mpi/rma/rma_packet.h"
#include "mpi/rma/window.h"

struct target_queue {
    struct win *win;
    int rank;
    bool has_sent_hello;
    bool is_locked;        /* the service holds the lock for us, or has been told to */
    bool is_unconfirmed;   /* the last packet has no answer, so it may not have been handled */
    struct datatype *type; /* the last that was sent; retained */

    struct list pending_ops; /* the oldest first */
    int pending_op_count;
    size_t held;     /* the bytes that they take up */
    uint64_t issued; /* how many there have been */
    struct outcome failure;

    bool is_busy; /* it may have something to complete, to unlock or to report */
    struct list_link in_busy;
};

enum pending_op_part {
    PART_HELLO,
    PART_PACKET,
    PART_BODY,
    PART_DATA, /* a separate operand, or an answer */
    PART_COUNT,
};

/* It frees itself when its transfers are done. */
struct pending_op {
    struct payload user; /* what a large put sends, or a fetch fills; its type is retained */

    struct target_queue *queue;
    struct list_link in_queue;
    uint64_t number;
    size_t staged_size; /* of an answer that goes behind the body first */
    struct request *request;
    int confirmation;
    struct outcome failure;
    int unfinished;
    struct op_message {
        struct transfer transfer;
        struct pending_op *pending;
    } parts[PART_COUNT];

    struct rma_packet packet;
    char body[];
};

struct target_queue *target_queue_to(struct win *win, int rank);

/* Nothing is under way on it. Accepts NULL. */
void target_queue_destroy(struct target_queue *queue);

/* Waits until one more pending operation is not too much. */
int target_queue_wait_for_room(struct target_queue *queue);

/* Waits for the operations so far, and reports the first failure since the last such call. */
int target_queue_wait_for_all(struct target_queue *queue);

/* The caller fills `body` and `user`, and sends it without letting go of the lock. */
struct pending_op *pending_op_create(struct target_queue *queue, struct rma_packet packet,
                                     size_t staged_size);

/* A request that completes with PENDING. A failure then goes to it, and not to the queue. */
struct request *pending_op_make_request(struct pending_op *pending);

void pending_op_send(struct pending_op *pending);
