/* spawn_info: obeys the info keys of a spawn, or refuses it by the key's name. The keys are listed
 * in pmi_wire/spawn_keys.c. */
#pragma once

#include "job/spec.h"

/* Fills SPEC and its apps from their `info`. Appends what is said about mapping and binding to
 * SETTINGS, for policy_parse. */
int spawn_info_apply(struct job_spec *spec, struct strings *settings, struct error *err);
