/* pmix_dynamic: spawning, names and process sets over PMIx. launcher.h says what the calls mean. */
#pragma once

#include "mpi/wireup/launcher.h"

#include <pmix.h>

/* Fails, in the name of CALL, unless STATUS is a success. */
int client_check(pmix_status_t status, const char *call, struct error *err);

int client_spawn(const struct spawn *spawn, struct error *err);

int client_publish(const char *service, const char *port, struct error *err);
int client_unpublish(const char *service, struct error *err);
char *client_lookup(const char *service, struct error *err);

/* Those that have members in the job NAMESPACE, as far as they lie in it. */
char *client_process_sets(const char *namespace);
