/* choose_binding: which of the binding options, variables and defaults hold. */
#pragma once

#include "mpiexec/request.h"

/* Appends the settings for policy_parse. */
void choose_binding(const struct request *request, struct strings *settings);
