/* ofi_receive: keeps receives posted, puts each wire's frames in order, and hands on their packets.
 */
#pragma once

#include "mpi/transport/ofi/ofi_types.h"

/* For a channel that has just been opened. */
int ofi_receive_prepare(struct ofi_channel *channel, struct error *err);

/* Posts the receives that the provider has not taken yet. */
void ofi_receive_post(struct ofi_channel *channel);

/* FRAME has arrived. It is posted again later. */
void ofi_receive_frame(struct ofi_port *port, struct frame *frame);

/* The wire is lost. */
void ofi_receive_drop(struct ofi_wire *wire);
