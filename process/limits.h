/* limits: resource limits, as text that one node writes and another applies, and our CPU mask. */
#pragma once

#include "base/strings.h"
#include "process/start.h"

/* Appends NAME=VALUE for our own soft limit of each resource in NAMES, such as "STACK,CORE". */
int limits_capture(const char *names, struct strings *limits, struct error *err);

/* Applies them, as far as the hard limits allow, to us and so to the children of STARTER. */
void limits_apply(const struct strings *limits, struct starter *starter);

/* How many we may use; SIZE_MAX if the kernel does not say. */
size_t limits_count_cpus(void);

/* Those that we may use, or NULL. The caller frees it. */
char *limits_list_cpus(void);

/* From now on we, and so our children, use only the CPUs of such a LIST. */
void limits_set_cpus(const char *list);
