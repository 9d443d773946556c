/* access: one operation on a target's memory, and how it is done without a message. */
#pragma once

#include "mpi/datatype/op/op.h"
#include "mpi/rma/window.h"

enum action {
    ACTION_PUT,
    ACTION_GET,
    ACTION_ACCUMULATE,
    ACTION_SWAP,
    ACTION_COUNT,
};

enum {
    ELEMENT_MAX = 32, /* the size of the largest predefined type */
    LOCKED_PIECE_MAX =
        8192, /* the bytes to accumulate under one lock: only each element is atomic */
};

struct rma_access {
    enum action action;
    struct payload area; /* the target's data, at an address like the target's `base` */
    size_t start;        /* the part of the packed area that is meant */
    size_t size;

    /* The origin's side of that part. The operand of an accumulate may be shorter, and that of a
     * swap is the new value and then the expected one. A result that is not wanted is empty. */
    struct payload operand;
    struct payload result;

    const struct op *op;      /* of an accumulate */
    struct datatype *element; /* of an accumulate or a swap: the predefined type */
};

/* Leaves out the area and the size. To clear the whole struct would take a good part of a small
 * operation's time. */
static inline void access_init(struct rma_access *access, enum action action,
                               struct payload operand, struct payload result)
{
    access->action = action;
    access->start = 0;
    access->operand = operand;
    access->result = result;
    access->op = NULL;
    access->element = NULL;
}

/* The longest piece of ACCESS that has at most SIZE bytes, and cuts no element. */
static inline size_t access_round_down(const struct rma_access *access, size_t size)
{
    return access->element ? size - size % (size_t)access->element->size : size;
}

/* The addresses from *LOW up to *HIGH hold all of AREA, which is not empty. False on overflow. */
bool area_bounds(const struct payload *area, uintptr_t *low, uintptr_t *high);

/* Whether ACCESS lies in the target's window. If that is dynamic, the target must not be reached by
 * messages. */
bool access_is_inside(struct win *win, struct target *target, const struct rma_access *access);

/* payload_locate, for an AREA that is inside. */
struct payload access_locate_area(const struct target *target, struct payload area);

/* The target is not reached by messages, and the area is inside. These return the class of an
 * error, which only the kernel's copy can have. */
int access_perform(const struct target *target, const struct rma_access *access);

/* The same for LENGTH bytes from OFFSET on. */
int access_perform_part(const struct target *target, const struct rma_access *access, size_t offset,
                        size_t length);
