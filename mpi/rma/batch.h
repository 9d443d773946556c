/* batch: operations on one target, written as records that another process can apply. The records
 * are the same whether they go in a message or in an offer; see origin.h.
 *
 * A record is followed by its operand. What it fetches goes into the batch's answer, behind the
 * class of its error. A derived type is sent once, in records of its own, and is then named by its
 * slot in a cache that both sides keep alike. */
#pragma once

#include "base/buffer.h"
#include "mpi/rma/access.h"

enum {
    BATCH_MAX = 127 << 10, /* for the records and the answer together; it is sent eagerly */
    TYPE_SLOTS = 8,
    RECORD_TYPE = ACTION_COUNT,
};

/* Everything in a batch or an answer is padded to a multiple of this. */
typedef int64_t batch_word;

struct record {
    uint8_t action; /* or RECORD_TYPE, for the piece of a serialised type at `offset` */
    uint8_t type_slot : 3;
    uint8_t has_type : 1;
    uint8_t has_operand : 1;
    uint8_t fetches : 1;
    uint8_t is_part : 1;     /* a record_part follows; or more pieces of the type do */
    uint8_t is_separate : 1; /* its data is a message of its own, and it is the last record */
    uint8_t op;              /* these two are slots of predefined objects */
    uint8_t element;
    uint32_t size;
    uint64_t offset; /* of the area, from the base of the window */
};

/* As in struct rma_access. */
struct record_part {
    uint64_t area_size;
    uint64_t start;
    uint64_t size;
};

struct type_cache {
    struct cached_type {
        struct datatype *type;    /* retained */
        struct buffer serialized; /* until all of it has been sent or received */
        size_t sent;
        bool is_sent;
    } slots[TYPE_SLOTS];
    int next_slot;
};

/* Makes it on first use. */
struct type_cache *type_cache_at(struct type_cache **place);

/* For an origin whose records have not reached the target after all. */
void type_cache_resend(struct type_cache *cache);

/* Accepts NULL. */
void type_cache_destroy(struct type_cache *cache);

struct batch {
    char *data; /* from malloc, unless the capacity is at least the limit */
    size_t size;
    size_t capacity;
    size_t limit; /* on `size` and `answer_size` together */
    size_t answer_size;
    unsigned access_count;
    unsigned types_used; /* a bit for each slot */
    bool defines_types;
};

static inline size_t batch_padded(size_t size)
{
    return (size + sizeof(batch_word) - 1) & -sizeof(batch_word);
}

/* Makes room for SIZE bytes behind the records, and returns where that is. */
char *batch_reserve(struct batch *batch, size_t size);

/* Adds one record for as much of ACCESS from OFFSET on as fits, and returns how much that is. With
 * 0 it may still have added pieces of a type. */
size_t batch_add(struct batch *batch, struct target *target, const struct rma_access *access,
                 size_t offset);

/* Adds a whole put or get without its data. False as for 0 above. */
bool batch_add_separate(struct batch *batch, struct target *target,
                        const struct rma_access *access);

/* Moves *ANSWER past the part for one record that has fetched SIZE bytes, and returns the class of
 * its error. Without one, it stores them from OFFSET on in RESULT. */
int batch_take_fetched(const char **answer, const struct payload *result, size_t offset,
                       size_t size);

/* The rest is in batch_apply.c. */

struct batch_result {
    int error; /* the class of the first in a record that does not fetch */
    size_t answer_size;
    const struct record *separate; /* or NULL */
    struct payload separate_area;  /* empty if it is out of range */
};

/* Applies ORIGIN's records to our own memory. */
struct batch_result batch_apply(struct win *win, int origin, struct bytes records, char *answer);

/* Applies our own records to a target that the kernel reaches. Their ranges have been checked. */
struct batch_result batch_apply_by_kernel(struct target *target, struct bytes records,
                                          char *answer);
