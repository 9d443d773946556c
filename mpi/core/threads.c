#include "mpi/core/threads.h"

bool threads_on;

static pthread_mutex_t objects_mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void threads_switch_on(void)
{
    /* Once it is on, other threads read it. */
    if (!threads_on)
        threads_on = true;
}

void lock_take_slowly(struct lock *lock)
{
    if (pthread_mutex_trylock(&lock->mutex) == 0)
        return;
    atomic_fetch_add_explicit(&lock->contenders, 1, memory_order_relaxed);
    pthread_mutex_lock(&lock->mutex);
    atomic_fetch_sub_explicit(&lock->contenders, 1, memory_order_relaxed);
}

void objects_lock(void)
{
    pthread_mutex_lock(&objects_mutex);
}

void objects_unlock(void)
{
    pthread_mutex_unlock(&objects_mutex);
}
