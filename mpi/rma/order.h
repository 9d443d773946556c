/* order: what an origin sends to a target's service, which obeys each origin's orders in turn.
 *
 * An order has a body: the parcel of the area's type, unless the last order with a type had the
 * same, and then the operand. A small body is part of the order's message, and a large one follows
 * it. A large put has its operand in a message of its own, which goes straight into the window.
 *
 * An order that fetches is answered with the data, or with nothing if it is out of range. One that
 * is `confirmed` is answered with an int: the class of the first error since the last such answer.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum order_tag {
    TAG_HELLO, /* empty; precedes an origin's first order */
    TAG_ORDER,
    TAG_BODY,
    TAG_OPERAND,
    TAG_ANSWER,
};

enum order_kind {
    ORDER_ACCESS,
    ORDER_FLUSH,
    ORDER_LOCK_SHARED, /* later orders wait until the lock is held */
    ORDER_LOCK_EXCLUSIVE,
    ORDER_UNLOCK,
};

enum {
    SMALL_BODY_MAX = 4096,
    ACCUMULATE_MAX = 64 << 10, /* a longer one is several orders */
};

struct order {
    uint8_t kind;
    bool confirmed;

    /* The rest is that of a struct access. */
    uint8_t action;
    bool fetches;
    bool has_type;
    bool operand_is_apart;
    uint32_t op; /* these two are handles of predefined objects */
    uint32_t element;
    uint64_t offset; /* of the area, from the base of the window */
    uint64_t area_size;
    uint64_t start;
    uint64_t size;
    uint64_t parcel_size;
    uint64_t body_size;
};
