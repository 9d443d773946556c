/* ofi_send: copies packets into frames. A packet is complete once it is copied, so that no send
 * waits for a peer that has yet to poll. */
#pragma once

#include "mpi/transport/ofi/ofi_types.h"

/* Copies as much as the wire may hold, and returns whether that was all. It posts only the frames
 * that it fills. MORE_FOLLOW says that other packets will be added at once. */
bool ofi_send_copy(struct ofi_wire *wire, struct outgoing *outgoing, bool more_follow);
