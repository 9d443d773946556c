/* sleep_hook: how the module that is preloaded into simulated ranks hands their sleeps to the MPI
 * library, which may be loaded much later. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SLEEP_MODULE "volley/simulated_sleep.so"

/* The module's variable that points to the hook. */
#define SLEEP_HOOK_SYMBOL "volley_sleep_hook"

/* Lets DURATION nanoseconds of simulated time pass. False if the sleep is to be a real one. */
typedef bool sleep_hook(int64_t duration);
