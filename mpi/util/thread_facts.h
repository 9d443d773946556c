/* thread_facts: what Linux shows of this process's threads, in /proc. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* How many there are at one instant, which a list does not tell. 0 if unknown. */
size_t thread_facts_count(void);

/* Their ids. The caller frees them. */
pid_t *thread_facts_list(size_t *count);

/* Whether only another of our threads can wake thread ID: it sleeps without a timeout, on a futex
 * that no other process can reach. If so, *SWITCHES counts the times that it has gone to sleep. */
bool thread_facts_is_parked(pid_t id, uint64_t *switches);

/* Whether we may catch a signal that a timer or another process sends in the course of normal
 * work. Its handler could wake any thread. */
bool thread_facts_await_signal(void);
