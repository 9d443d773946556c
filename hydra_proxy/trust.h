/* trust: the job's secret, on its way from mpiexec to a proxy that a scheduler starts. */
#pragma once

#include "bootstrap/ticket.h"
#include "control/handshake.h"

/* Loads the crypto module from DIRECTORY, and makes a new secret. */
int trust_create(struct trust *trust, const char *directory, struct error *err);

/* The secret as text, for the environment or a file. The caller frees it. */
char *trust_secret_text(const struct trust *trust);

/* A munge credential for the secret that is good only with ADDRESS, or NULL without munge. */
char *trust_credential(const struct trust *trust, const char *address, double seconds);

/* In a proxy: finds the secret where TICKET says, and wipes it from the environment. */
int trust_receive(struct trust *trust, const struct ticket *ticket, struct error *err);
