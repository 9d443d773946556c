/* thread_idle: for the deadlock report, finds for how long no thread of this process can have gone
 * on by itself. Each must be blocked in an MPI call, parked as an idle pool's threads are, or a
 * progress thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A time in which no thread could go on. There was none unless SINCE is before UNTIL. */
struct thread_idle {
    int64_t since;
    int64_t until;
    bool has_other_waiters; /* in MPI calls, where they keep polling */
};

/* For a thread that has waited for other ranks alone from SINCE until NOW. It must look at least
 * once in WAIT_LEASE_MS for other threads to count it as blocked. */
struct thread_idle thread_idle_look(int64_t since, int64_t now);

/* An exempt thread does nothing unless others give it work. It must take that back to exit. */
void thread_idle_exempt_self(bool is_exempt);
