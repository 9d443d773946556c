#include "mpi/p2p/gathering.h"

#include "mpi/p2p/endpoint.h"
#include "mpi/util/timing.h"

#include <sys/param.h>

/* About what a write costs, however short it is. */
#define WRITE_COST (5 * MICROSECOND)

#define LONGEST_PAUSE (2 * WRITE_COST)

/* A long burst is written in pieces, so that its receiver works meanwhile. */
#define LONGEST_PIECE (20 * WRITE_COST)

/* The delays of bursts may add up to this much, plus one part in DELAY_SHARE of the time. */
#define DELAY_ALLOWANCE (10 * MILLISECOND)

enum {
    DELAY_SHARE = 512,
    /* A packet that has no request is copied, and only while this much or less waits in all. */
    LARGEST_COPY = 96 << 10,
    /* This many packets lead a burst singly, unless the last burst was longer. A wait for a request
     * ends a burst, but nothing tells us which blocking send is the last. */
    LEAD_OF_REQUESTS = 2,
    LEAD_OF_OTHERS = 8,
};

static bool flush_wire(struct vci *vci, struct wire *wire)
{
    bool was_reading = vci->reading;
    vci->reading = true;
    bool moved = wire->backlog.first && wire->transport->flush(wire);
    vci->reading = was_reading;
    if (wire->backlog.first)
        vci_notify(vci);
    return moved;
}

static bool flush_endpoint(struct vci *vci, struct endpoint *endpoint)
{
    list_remove(&vci->gathering.endpoints, &endpoint->gathered.link);
    endpoint->gathered.size = 0;
    return flush_wire(vci, &endpoint->wire);
}

/* The time since the last send is lost to the receivers, and each packet has saved a write. Far
 * more than background_send.c allows means that the process did not run. */
static void record_delay(struct gathering *gathering)
{
    int64_t now = timing_now();
    int64_t loss = now - gathering->last_send - gathering->burst_packets * WRITE_COST;
    loss = MIN(loss, DELAY_ALLOWANCE / 2);
    gathering->repaid_at = MAX(gathering->repaid_at, now) + loss * DELAY_SHARE;
    gathering->burst_packets = 0;
}

bool gathering_flush(struct vci *vci)
{
    struct gathering *gathering = &vci->gathering;
    if (gathering->burst_packets > 0)
        record_delay(gathering);
    bool moved = false;
    for (struct list_link *link; (link = gathering->endpoints.first);)
        moved |= flush_endpoint(vci, CONTAINER_OF(link, struct endpoint, gathered.link));
    return moved;
}

/* Counts the packet, and returns whether it lies past the lead of a burst. */
static bool continues_burst(struct endpoint *endpoint, const struct transfer *transfer)
{
    struct gathering *gathering = &endpoint->wire.vci->gathering;
    struct gathered *own = &endpoint->gathered;
    int64_t now = gathering->last_send ? timing_now() : 0;
    if (!gathering->last_send || now - gathering->last_send > LONGEST_PAUSE) {
        gathering->burst++;
        if (gathering->burst_packets > 0)
            gathering_flush(endpoint->wire.vci);
    }
    if (own->burst != gathering->burst) {
        own->burst = gathering->burst;
        own->previous_sends = own->sends;
        own->sends = 0;
    }
    unsigned lead = !transfer || transfer_has_request(transfer) ? LEAD_OF_REQUESTS : LEAD_OF_OTHERS;
    if (own->sends++ < (own->previous_sends > lead ? 1 : lead))
        return false;
    return gathering->repaid_at - now < DELAY_ALLOWANCE * DELAY_SHARE;
}

enum gather_reason gathering_choose(struct endpoint *endpoint, size_t size,
                                    const struct transfer *transfer)
{
    if (UNLIKELY(timing_is_simulated))
        return GATHER_NOT;
    bool is_in_poll = endpoint->wire.vci->reading;
    bool is_in_burst = !is_in_poll && continues_burst(endpoint, transfer);
    if (endpoint->wire.backlog.first && endpoint->gathered.size == 0)
        return GATHER_NOT;
    if (is_in_poll)
        return GATHER_IN_POLL;
    bool needs_copy = !transfer || !transfer_has_request(transfer);
    if (needs_copy && endpoint->gathered.size + size > LARGEST_COPY)
        return GATHER_NOT;
    if (transfer && transfer->more_follows)
        return GATHER_ON_REQUEST;
    return is_in_burst ? GATHER_IN_BURST : GATHER_NOT;
}

void gathering_record(struct endpoint *endpoint, size_t size, enum gather_reason reason)
{
    struct vci *vci = endpoint->wire.vci;
    struct gathering *gathering = &vci->gathering;
    if (reason != GATHER_NOT) {
        if (endpoint->gathered.size == 0)
            list_append(&gathering->endpoints, &endpoint->gathered.link);
        endpoint->gathered.size += sizeof(struct packet) + size;
    } else if (endpoint->gathered.size > 0) {
        flush_endpoint(vci, endpoint);
    }
    if (vci->reading)
        return;
    /* A simulated packet leaves now, even behind others that wait for their receipts. */
    if (UNLIKELY(timing_is_simulated)) {
        flush_wire(vci, &endpoint->wire);
        return;
    }

    int64_t now = timing_now();
    if (!gathering->endpoints.first)
        gathering->burst_packets = 0;
    if (reason == GATHER_IN_BURST && gathering->burst_packets++ == 0)
        gathering->first_gathered = now;
    if (gathering->burst_packets > 0 && now - gathering->first_gathered > LONGEST_PIECE) {
        gathering_flush(vci);
        now = timing_now();
    }
    gathering->last_send = now;
}
