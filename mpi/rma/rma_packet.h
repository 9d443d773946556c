/* rma_packet: what an origin sends to a target's service, which handles each origin's packets in
 * order.
 *
 * A packet has a body: the serialised type of the area, unless the last packet with a type had the
 * same, and then the operand. A small body is part of the packet's message, and a large one follows
 * it. A large put has its operand in a message of its own, which goes straight into the window.
 *
 * A packet that fetches is answered with the data, or with nothing if it is out of range. One that
 * is `confirmed` is answered with an int: the class of the first error since the last such
 * answer. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum rma_packet_tag {
    TAG_HELLO, /* empty; precedes an origin's first packet */
    TAG_PACKET,
    TAG_BODY,
    TAG_OPERAND,
    TAG_ANSWER,
};

enum rma_packet_kind {
    RMA_PACKET_ACCESS,
    RMA_PACKET_FLUSH,
    RMA_PACKET_LOCK_SHARED, /* later packets wait until the lock is held */
    RMA_PACKET_LOCK_EXCLUSIVE,
    RMA_PACKET_UNLOCK,
};

enum {
    SMALL_BODY_MAX = 4096,
    ACCUMULATE_MAX = 64 << 10, /* a longer one is several packets */
};

struct rma_packet {
    uint8_t kind;
    bool confirmed;

    /* The rest is that of a struct rma_access. */
    uint8_t action;
    bool fetches;
    bool has_type;
    bool operand_is_separate;
    uint32_t op; /* these two are handles of predefined objects */
    uint32_t element;
    uint64_t offset; /* of the area, from the base of the window */
    uint64_t area_size;
    uint64_t start;
    uint64_t size;
    uint64_t serialized_type_size;
    uint64_t body_size;
};
