/* batch_message: a batch as a message. It goes to the target's service, which handles each origin's
 * batches in order, or it is carried by the message that ends an active-target epoch.
 *
 * The message is a header and then the records. The data of a separate put follows it, and goes
 * straight into the window. A separate get is answered with its data, or with nothing if it is out
 * of range. Last comes the answer, if one is wanted: a batch_word with the class of the first error
 * since the last answer, and then what the records have fetched. */
#pragma once

#include "mpi/rma/batch.h"

enum batch_tag {
    /* Between an origin and a service. */
    TAG_HELLO, /* empty; precedes an origin's first batch */
    TAG_BATCH,
    TAG_OPERAND,
    /* Between the members' default VCIs. */
    TAG_POSTED,
    TAG_COMPLETED,
    TAG_EVEN_FENCE,
    TAG_ODD_FENCE,
    /* Both. */
    TAG_ANSWER,
};

enum batch_lock {
    BATCH_LOCK_NONE,
    BATCH_LOCK_SHARED,
    BATCH_LOCK_EXCLUSIVE,
};

struct batch_header {
    uint32_t fences; /* the origin's; the batch waits until the target has as many */
    uint8_t lock;    /* to take first */
    bool unlocks;    /* afterwards */
    bool wants_answer;
    union {
        bool completes;     /* to a service: it stands for the message of MPI_Win_complete */
        bool has_nosucceed; /* of the fence that carries it */
    };
};

enum {
    /* Holds any batch that arrives, and behind it the answer. */
    BATCH_BUFFER_SIZE = BATCH_MAX + sizeof(batch_word)
};

/* Applies the SIZE bytes that have arrived in BUFFER. *ANSWER lacks only its first word. */
static inline struct batch_result batch_apply_message(struct win *win, int origin, char *buffer,
                                                      size_t size, struct payload *answer)
{
    struct bytes records = {buffer + sizeof(struct batch_header),
                            size - sizeof(struct batch_header)};
    struct batch_result result =
        batch_apply(win, origin, records, buffer + size + sizeof(batch_word));
    *answer = payload_bytes(buffer + size, sizeof(batch_word) + result.answer_size);
    return result;
}
