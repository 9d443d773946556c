/* pmi_dynamic: spawning and names over PMI-1. launcher.h says what the calls mean. */
#pragma once

#include "mpi/wireup/launcher.h"

int pmi_spawn(const struct spawn *spawn, struct error *err);
int pmi_follow_spawn(const struct spawn *spawn, enum spawn_step step, struct error *err);
char *pmi_parent_port(void);

int pmi_publish(const char *service, const char *port, struct error *err);
int pmi_unpublish(const char *service, struct error *err);
char *pmi_lookup(const char *service, struct error *err);
