/* task_size: what a scheduler's and OpenMP's variables say about the CPUs that a rank needs. */
#pragma once

#include "job/spec.h"

/* Appends settings for policy_parse. A value that makes no sense says nothing. */
void task_size_add_settings(const struct app *app, struct strings *settings);
