/* threads: locks that cost nothing until a second thread can enter the library. */
#pragma once

#include "mpi/util/compiler.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

extern HIDDEN bool threads_on;

/* Whether several threads of the program's may be in the library at once. */
extern HIDDEN atomic_bool threads_are_multiple;

/* Sets that, and switches the locks on for good. */
void threads_allow_multiple(void);

/* For good. The caller holds no `struct lock`. */
void threads_switch_on(void);

/* The same for a while, during which one thread of the library's may work beside the program's.
 * The second does nothing once they are on for good. */
void threads_switch_on_for_now(void);
void threads_switch_back(void);

/* Starts a thread that gets none of the program's signals. Returns 0, or an errno value. */
int threads_create(pthread_t *thread, void *(*run)(void *), void *argument);

/* Whether threads_create has started the calling thread. */
bool threads_caller_is_ours(void);

/* Such as "MPI_THREAD_SINGLE", or NULL if LEVEL is no level of thread support. */
const char *threads_level_name(int level);
bool threads_is_level_name(const char *name);

enum favor_use {
    FAVOR_UNUSED,
    FAVOR_TRYING,
    FAVOR_HOLDING,
};

/* Starts zeroed, as a plain mutex.
 *
 * Many programs ask for MPI_THREAD_MULTIPLE and call MPI from one thread. So a lock may favor a
 * thread, which then takes it with plain loads and stores, and not the mutex. The first other
 * thread that takes it ends the favor for good, and has the kernel supply the missing fence. */
struct lock {
    const void *_Atomic favored_now; /* NULL while the favor is suspended */
    _Atomic enum favor_use use;      /* by the favored thread */
    atomic_int contenders;
    const void *favored; /* under the mutex */
    pthread_mutex_t mutex;
};

/* Before its first use. Does nothing if the kernel has no such fence. */
void lock_favor_caller(struct lock *lock);

/* For the holder, or for a thread that has skipped the lock, as IS_HELD says. It then has the
 * mutex, and so does every holder until the favor is resumed. Others may then take the mutex
 * directly. */
void lock_suspend_favor(struct lock *lock, bool is_held);

/* For a holder that is about to let another thread in, which then needs no fence. */
void lock_give_up_favor(struct lock *lock);

/* Just before the mutex is released. No thread may be waiting on a condition with it. */
void lock_resume_favor(struct lock *lock);

/* Whether some thread had it a moment ago. Unlike a try, this does not end the favor. */
bool lock_seems_held(struct lock *lock);

void lock_take_slowly(struct lock *lock);
bool lock_try_slowly(struct lock *lock);
void lock_release_slowly(struct lock *lock);

static inline void lock_take(struct lock *lock)
{
    if (UNLIKELY(threads_on))
        lock_take_slowly(lock);
}

static inline bool lock_try(struct lock *lock)
{
    return !threads_on || lock_try_slowly(lock);
}

static inline void lock_release(struct lock *lock)
{
    if (UNLIKELY(threads_on))
        lock_release_slowly(lock);
}

/* One recursive lock for the rarely used state that threads share: info objects and
 * error codes. It is always on, since some of that may be used before MPI_Init. It may be taken
 * under a VCI's lock, and so its holder must not communicate. */
void objects_lock(void);
void objects_unlock(void);
