/* ticket: what a proxy that a scheduler starts is told, so that it can check in with mpiexec.
 *
 * It is a command line, which other users can read. So the job's secret is in a munge credential
 * there, or else in the environment or in a file that only our user can read. */
#pragma once

#include "base/strings.h"

#include <stdint.h>

#define TICKET_SECRET_VARIABLE "VOLLEY_SECRET"

/* Borrows its strings. Those that do not apply are NULL. */
struct ticket {
    const char *address; /* of mpiexec's listener */
    const char *name;    /* of the node; NULL: Slurm tells each proxy its own */
    const char *credential;
    const char *secret_file;
    const char *interface; /* for the proxy's own listener */
    const char *ports;     /* likewise, as "LOW:HIGH" */
    const char *seconds;   /* in which to be put to work */
};

/* Appends options for the proxy to ARGV. */
void ticket_write(const struct ticket *ticket, struct strings *argv);

/* False if OPTIONS are no ticket. */
bool ticket_read(struct ticket *ticket, char *const *options);

/* "LOW:HIGH", "LOW-HIGH" or "LOW,HIGH". */
int ticket_parse_ports(const char *text, uint32_t *lowest, uint32_t *highest, struct error *err);
