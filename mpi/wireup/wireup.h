/* wireup: the connection to the launcher, for any thread. launcher.h says what the calls mean. */
#pragma once

#include "mpi/wireup/launcher.h"

/* Fails if there is a launcher that we cannot talk to: N singletons would be a wrong result. */
int wireup_open(struct identity *identity, struct error *err);
void wireup_close(void);

/* For when the process exits. A singleton waits here for its mpiexec, and so for all its children.
 */
void wireup_leave(void);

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

/* A singleton starts an mpiexec of its own for these two. */
int wireup_spawn(const struct spawn *spawn, struct error *err);
int wireup_publish(const char *service, const char *port, struct error *err);

int wireup_follow_spawn(const struct spawn *spawn, enum spawn_step step, struct error *err);
char *wireup_parent_port(void);
int wireup_unpublish(const char *service, struct error *err);
char *wireup_lookup(const char *service, struct error *err);
char *wireup_process_sets(void);

void wireup_tell_wait(const struct wait_record *record);

/* Flushes stdio and ends the job. Works at any time. */
_Noreturn void wireup_abort(int status);
