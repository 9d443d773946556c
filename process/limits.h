/* limits: resource limits and a CPU mask, as text that one node writes and another applies. */
#pragma once

#include "base/strings.h"
#include "process/start.h"

/* Appends NAME=VALUE for our own soft limit of each resource in NAMES, such as "STACK,CORE". */
int limits_capture(const char *names, struct strings *limits, struct error *err);

/* Applies them, as far as the hard limits allow, to us and so to the children of STARTER. */
void limits_apply(const struct strings *limits, struct starter *starter);

/* LIST is of CPUs as the kernel numbers them, such as "0-3,8". */
int limits_check_cpus(const char *list, struct error *err);
int limits_keep_to_cpus(const char *list, struct error *err);

/* How many we may use; SIZE_MAX if the kernel does not say. */
size_t limits_count_cpus(void);

/* Those that we may use, or NULL. The caller frees it. */
char *limits_list_cpus(void);
