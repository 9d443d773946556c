#include "mpi/transport/transport.h"

bool wire_flush_by_sending(struct wire *wire)
{
    bool moved = false;
    for (; wire->backlog.first; moved = true) {
        struct queued_packet *packet =
            CONTAINER_OF(wire->backlog.first, struct queued_packet, link);
        size_t before = packet->outgoing.sent;
        if (!wire->transport->send(wire, &packet->outgoing))
            return moved || packet->outgoing.sent != before;
        wire_sent(wire, packet);
    }
    return moved;
}
