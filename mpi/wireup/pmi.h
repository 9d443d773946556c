/* pmi: the PMI-1 client, which Volley's mpiexec, Hydra and srun --mpi=pmi2 all serve. Most of it is
 * reached through launcher_pmi. */
#pragma once

#include "mpi/wireup/launcher.h"

/* Sends a request, and fails unless the reply is an EXPECTED that grants it. */
int pmi_ask(const char *expected, struct error *err, const char *format, ...) PRINTF_LIKE(3);

/* Of the latest reply, or NULL. */
const char *pmi_reply_field(const char *key);

/* The caller frees it. NULL: see ERR. */
char *pmi_get_key(const char *key, struct error *err);

/* Whether PMI_FD names one. */
bool pmi_has_socket(void);

/* Whether pmi_wire/extensions.h applies. */
bool pmi_server_is_ours(void);

/* Opens launcher_pmi on the CONNECTION that a singleton's own mpiexec has made. */
int pmi_adopt_singleton(int connection, struct error *err);
