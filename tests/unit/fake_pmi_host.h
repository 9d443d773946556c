/* fake_pmi_host: a PMI session whose host writes down what it is asked, and ends no call by
 * itself. The client is rank 1 of 4 in the job "J". The fuzzer uses this too. */
#pragma once

#include "job/kvs.h"
#include "pmi_wire/server.h"

struct fake_pmi_host {
    struct pmi_session *session;
    struct kvs *kvs;
    struct buffer input; /* not yet served */
    struct buffer sent;
    struct buffer asked; /* a line for each request */
    uint32_t last_call;
    struct error err;
};

/* Unless IDENTIFIED, the client came through a port. */
void fake_pmi_host_open(struct fake_pmi_host *host, bool identified);
void fake_pmi_host_close(struct fake_pmi_host *host);

/* Adds BYTES to the input and serves all that it can. False if a request was malformed. */
bool fake_pmi_host_feed(struct fake_pmi_host *host, struct bytes bytes);
