/* job_secret: the job's secret, on its way from mpiexec to a proxy that a scheduler starts. */
#pragma once

#include "bootstrap/proxy_args.h"
#include "control/handshake.h"

/* Loads the crypto module from DIRECTORY, and makes a new secret. */
int job_secret_create(struct job_secret *secret, const char *directory, struct error *err);

/* The secret as text, for the environment or a file. The caller frees it. */
char *job_secret_text(const struct job_secret *secret);

/* A munge credential for the secret that is good only with ADDRESS, or NULL without munge. */
char *job_secret_credential(const struct job_secret *secret, const char *address, double seconds);

/* In a proxy: finds the secret where PROXY_ARGS says, and wipes it from the environment. */
int job_secret_receive(struct job_secret *secret, const struct proxy_args *proxy_args,
                       struct error *err);
