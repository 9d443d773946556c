/* ofi_control: the TCP connection beside each wire, which carries no message of the program's.
 *
 * Providers say nothing when a peer dies, and a send that they call complete may still be lost if
 * its sender exits. So this connection does what they cannot:
 *
 *   - Its first packet each way, the hello, has the endpoint's address.
 *   - Its end shows that the peer has gone.
 *   - A process that finalises, or that has waited long, asks how many of its frames have arrived.
 *   - A peer that answers on it, but gets nothing through the provider, cannot be reached. */
#pragma once

#include "mpi/transport/ofi/ofi_types.h"

void control_init(struct ofi_wire *wire);

void control_send_hello(struct ofi_wire *wire);

/* STATE is the tag of a PACKET_FINALIZE. */
void control_send_finalize(struct ofi_wire *wire, int state);

/* Whether the peer has all that it needs of ours. If that is not known, this asks. */
bool control_is_delivered(struct ofi_wire *wire);

/* Tells the peer how many frames we have. */
void control_acknowledge(struct ofi_wire *wire);

/* Tells the peer that our endpoint is closed, though we may not exit for long. Nothing more is
 * sent on the wire. */
void control_close(struct ofi_wire *wire);

/* The provider has failed an operation. Nothing more is posted, and the wire will be lost. */
void control_note_trouble(struct ofi_wire *wire, const char *trouble);

/* The same for a receive, whose sender is unknown. Unless a wire's loss explains it, the job ends.
 */
void control_note_lost_frame(struct ofi_port *port, int code);

/* Polls the connections, and reports the wires that are lost. Returns whether anything moved. */
bool control_poll(struct ofi_port *port, bool thorough);
