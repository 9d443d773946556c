/* threads: locks that cost nothing until a second thread can enter the library. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* For the few functions that every message passes through. */
#define HOT static inline __attribute__((always_inline))

/* For variables that hot paths read: saves a load of their address. */
#define HIDDEN __attribute__((visibility("hidden")))

/* For the body of a loop that spins. */
static inline void cpu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* Without a flag that old processors lack, the compiler would only prefetch for reading. */
static inline void prefetch_for_write(const char *address)
{
#if defined(__x86_64__)
    __asm__ volatile("prefetchw %0" : : "m"(*address));
#else
    __builtin_prefetch(address, 1);
#endif
}

extern HIDDEN bool threads_on;

/* For good. The caller holds no `struct lock`. */
void threads_switch_on(void);

/* Starts zeroed. */
struct lock {
    pthread_mutex_t mutex;
    atomic_int contenders;
};

void lock_take_slowly(struct lock *lock);

static inline void lock_take(struct lock *lock)
{
    if (UNLIKELY(threads_on))
        lock_take_slowly(lock);
}

static inline bool lock_try(struct lock *lock)
{
    return !threads_on || pthread_mutex_trylock(&lock->mutex) == 0;
}

static inline void lock_release(struct lock *lock)
{
    if (UNLIKELY(threads_on))
        pthread_mutex_unlock(&lock->mutex);
}

/* One recursive lock for the rarely used state that threads share: info objects, attributes,
 * names. It is always on, since some of that may be used before MPI_Init. It may be taken under a
 * channel's lock, and so its holder must not communicate. */
void objects_lock(void);
void objects_unlock(void);
