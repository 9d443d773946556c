/* ofi_port: opens a port's channel when it is first needed, polls it, and tells p2p/ what the port
 * needs. */
#pragma once

#include "mpi/transport/ofi/ofi_types.h"

/* Opens CHANNEL, and posts its receives. */
int ofi_port_open_channel(struct ofi_channel *channel, struct error *err);
void ofi_port_close_channel(struct ofi_channel *channel);

void ofi_port_use_slowly(struct ofi_port *port);

/* An endpoint takes up to 130 MB and 100 ms, and many VCIs never reach another node. */
static inline void ofi_port_use(struct ofi_port *port)
{
    if (UNLIKELY(!port->channel.endpoint))
        ofi_port_use_slowly(port);
}

/* Polls the provider, and hands on what is done. Returns whether anything moved. */
bool ofi_port_poll(struct ofi_port *port);

/* Ends every call that may have added or finished work. */
void ofi_port_tell_needs(struct ofi_port *port);

/* Posts the wire's operations, gets the provider to start on them, and does the same. Returns
 * whether it has posted any. */
bool ofi_port_push(struct ofi_wire *wire);
