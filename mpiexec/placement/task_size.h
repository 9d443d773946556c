/* task_size: what a scheduler's and OpenMP's variables say about the CPUs that a rank needs. */
#pragma once

#include "job/spec.h"

/* Appends settings for policy_parse. A value that makes no sense says nothing. */
void task_size_add_settings(const struct app *app, struct strings *settings);

/* The threads that a rank will run, if those are more than the scheduler gives a task. Or 0. */
uint32_t task_size_threads_beyond_slot(const struct app *app);
