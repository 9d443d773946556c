/* gathering: lets small packets for another node wait in their wire's backlog, so that one write
 * takes many. A write costs far more than a packet does. These packets are gathered:
 *
 *   - Those that a poll sends, until the end of that poll.
 *   - That of a send with `more_follows`.
 *   - Those of a burst, which is a run of sends with no poll and no pause between them. A burst's
 *     first packet for each peer never waits.
 *
 * They leave with the next packet for that peer that is not gathered, or in the next poll. The
 * program may make no further call after a burst, so background_send.h then stands by. If the ends
 * of bursts wait for longer than their writes would have taken, bursts are left alone for a while.
 */
#pragma once

#include "mpi/transport/transport.h"

struct endpoint;
struct transfer;

/* A VCI's. */
struct gathering {
    struct list endpoints; /* that have gathered packets */
    int64_t last_send;     /* when it ended; 0 after a poll */
    unsigned burst;        /* counts them */
    int burst_packets;     /* that wait */
    int64_t first_gathered;
    int64_t repaid_at; /* when the delays so far no longer count */
};

/* An endpoint's. */
struct gathered {
    size_t size; /* of the backlog, if all of that is gathered, and otherwise 0 */
    struct list_link link;
    unsigned burst; /* the last in which it has sent */
    unsigned sends; /* in that burst */
    unsigned previous_sends;
};

enum gather_reason {
    GATHER_NOT,
    GATHER_IN_POLL,
    GATHER_ON_REQUEST,
    GATHER_IN_BURST,
};

/* For each packet to another node, which has a payload of SIZE bytes. TRANSFER is NULL for a
 * control packet. May finish other transfers. */
enum gather_reason gathering_choose(struct endpoint *endpoint, size_t size,
                                    const struct transfer *transfer);

/* Follows that once the packet has been sent or queued. May finish transfers. */
void gathering_record(struct endpoint *endpoint, size_t size, enum gather_reason reason);

/* Writes all that is gathered, and returns whether anything moved. */
bool gathering_flush(struct vci *vci);
