/* codec: PMI commands to and from bytes. It knows syntax, and nothing of what a command means.
 *
 * PMI-1 is one line of "key=value" words, except that spawn is a block of lines that ends with
 * "endcmd". PMI-2 is six characters of length and then "key=value;" fields. */
#pragma once

#include "pmi_wire/command.h"

enum pmi_dialect {
    PMI_1,
    PMI_2_UNKNOWN, /* the next frame tells which of the two it is */
    PMI_2_MPICH,   /* pads the length on the left, and has no escapes */
    PMI_2_SLURM,   /* pads the length on the right, and doubles ';' in values */
};

enum {
    PMI_REQUEST_MAX = 4 << 20,
    PMI2_BODY_MAX = 999999,
};

/* Starts zeroed. */
struct pmi_decoder {
    enum pmi_dialect dialect;
    size_t scanned; /* input known not to hold the end of the request */
};

/* On DECODE_OK, COMMAND is the first request of IN, which took *USED bytes. After
 * DECODE_NEED_MORE, the next call must be given the same bytes and any that followed. */
enum decode pmi_decode(struct pmi_decoder *decoder, struct bytes in, struct pmi_command *command,
                       size_t *used, struct error *err);

/* Whether a client of DIALECT would read VALUE back whole. */
bool pmi_can_carry(enum pmi_dialect dialect, const char *value);

/* Appends COMMAND, whose values can be carried. False, appending nothing, if it is too long. */
bool pmi_encode(enum pmi_dialect dialect, const struct pmi_command *command, struct buffer *out);
