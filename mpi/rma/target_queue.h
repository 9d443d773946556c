/* target_queue: our batches for one target: the open one, to which operations are added, and those
 * that are under way. Every call but target_queues_destroy is made under the lock of the default
 * VCI. */
#pragma once

#include "mpi/p2p/transfer.h"
#include "mpi/rma/batch_message.h"
#include "mpi/transport/shm/copy_tuner.h"

struct request;

struct target_queue {
    struct win *win;
    int rank;
    bool has_sent_hello;
    bool is_unconfirmed; /* there are operations that the service may not have applied */
    bool is_unanswered;  /* the same, counting a batch that only unlocks */

    struct pending_batch *open;
    struct list sent; /* the oldest first */
    int sent_count;
    size_t held; /* the bytes that they take up */
    struct outcome failure;

    /* For window_rdma.h. */
    uint32_t answered_fences; /* the target has finished so many, by its last answer */
    bool is_lock_granted;
    int rdma_count; /* of those that are sent */

    int64_t lone_fetch_time; /* these two are for origin.c */
    bool holds_fetches;
    struct copy_tuner tuners[2]; /* for the puts and the gets of on_node.c */

    bool is_busy; /* it may have something to complete or to report */
    struct list_link in_busy;
    bool is_locked; /* the service holds the lock for us, or will be told to */
    struct list_link in_locked;
    bool is_due; /* the next poll sends the open batch */
    struct list_link in_due;
};

/* Where the data that a record fetches goes. */
struct fetch {
    struct payload result; /* its type is retained */
    size_t offset;
    size_t size;
    struct request *request; /* or NULL */
};

enum batch_part {
    PART_HELLO,
    PART_BATCH,
    PART_SEPARATE,
    PART_ANSWER,
    PART_COUNT,
};

struct pending_batch {
    struct batch batch; /* begins with room for the header */
    struct batch_header header;
    struct fetch *fetches;
    size_t fetch_count;
    size_t fetch_capacity;
    struct fetch separate; /* of size 0 if there is none; a put has its operand here */
    bool separate_fetches;

    struct target_queue *queue;
    struct list_link in_queue;
    struct list_link in_window; /* among those that are sent, or the spare ones */
    uint64_t number;
    bool follows_lock; /* the request for our lock is in this batch or an earlier one */
    struct outcome failure;
    int unfinished;
    struct batch_transfer {
        struct transfer transfer;
        struct pending_batch *pending;
    } parts[PART_COUNT];
};

/* Makes it on first use. */
struct target_queue *target_queue_to(struct win *win, int rank);

/* Nothing is under way. */
void target_queues_destroy(struct win *win);

/* Returns the open batch, and opens one if need be. In a passive-target epoch any poll sends it, so
 * that operations do not wait while their origin does. */
struct pending_batch *target_queue_open(struct target_queue *queue);

/* Retains the type. */
void pending_batch_add_fetch(struct pending_batch *pending, struct fetch fetch);

/* A request for a struct fetch of the open batch, which the next poll then sends in any epoch. A
 * failure goes to the request, and not to the queue. */
struct request *target_queue_make_request(struct target_queue *queue);

/* Sends the open batch to the service. For a target that the kernel reaches, it completes it; see
 * on_node.h. */
void target_queue_send(struct target_queue *queue);

/* Sends the open batch, or an empty one, to the target's default VCI. */
void target_queue_carry(struct target_queue *queue, enum context_use use, enum batch_tag tag);

/* Starts RDMA on WIRE. It counts among the batches that are sent. With REQUEST, this makes one.
 * False if the transport cannot do it. */
bool target_queue_start_rdma(struct target_queue *queue, struct wire *wire, struct rdma rdma,
                             struct request **request);

/* Whether the open batch fetches, or has ranges that only the target can check. */
bool target_queue_needs_answer(const struct target_queue *queue);

/* Waits until one more batch is not too much. */
int target_queue_wait_for_room(struct target_queue *queue);

/* These wait for the batches that have been sent so far, to one target or to all. They report the
 * first failure since the last such call. */
int target_queue_wait(struct target_queue *queue);
int target_queues_wait(struct win *win);

/* For an error of CLASS in an operation on the target. Returns it through `fail`. */
int target_queue_explain(const struct target_queue *queue, int class);
