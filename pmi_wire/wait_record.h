/* wait_record: what a rank of the embedded runtime tells its proxy about a long wait. It is a PMI-1
 * request of our own that gets no reply. A record holds for a short while only and is sent again
 * and again, so one from a rank that has been stopped soon counts for nothing. */
#pragma once

#include "pmi_wire/command.h"

#include <stdint.h>

/* No other launcher knows it; see extensions.h. */
#define WAIT_RECORD_REQUEST "volley_wait"

enum {
    WAIT_RENEWAL_MS = 500,
    WAIT_LEASE_MS = 1500,
    WAIT_NAME_SIZE = 48,
    /* In place of a peer or a tag. */
    WAIT_NONE = -1,
    WAIT_ANY = -2,
};

/* A record with no call withdraws the one before it. */
struct wait_record {
    char call[WAIT_NAME_SIZE];
    char comm[WAIT_NAME_SIZE]; /* empty if unknown */
    int32_t peer;              /* its rank in the job */
    int32_t tag;
    uint32_t limit_kib; /* the one on unreceived messages, if that holds up a send; or 0 */
    uint32_t quiet_ms;  /* for how long only another rank of the job could have ended the wait */
};

/* Appends the request, without the end of its line. */
void wait_record_write(const struct wait_record *record, struct buffer *out);

/* False if REQUEST is malformed. */
bool wait_record_read(struct wait_record *record, const struct pmi_command *request);
