/* wireup: the connection to the launcher, for any thread. launcher.h says what the calls mean. */
#pragma once

#include "mpi/wireup/launcher.h"

/* Fails if there is a launcher that we cannot talk to: N singletons would be a wrong result. */
int wireup_open(struct identity *identity, struct error *err);
void wireup_close(void);

/* Numbers the nodes from 0, in the order of their first ranks. Returns how many there are. */
int wireup_find_nodes(const struct identity *identity, int *node_of, struct error *err);

int wireup_put(const char *key, const char *value, struct error *err);
char *wireup_get(int rank, const char *key, struct error *err);

int wireup_enter_fence(struct error *err);
int wireup_leave_fence(struct error *err);
int wireup_fence(struct error *err);

int wireup_appnum(void);
int wireup_universe_size(void);
char *wireup_memory_kinds(void);
int wireup_find_topology(struct topology_offer *offer, struct error *err);

/* Flushes stdio and ends the job. Works at any time. */
_Noreturn void wireup_abort(int status);
