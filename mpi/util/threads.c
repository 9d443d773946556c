#include "mpi/util/threads.h"

#include "base/memory.h"
#include "base/text.h"

#include <mpi.h>
#include <signal.h>

static const struct {
    int level;
    const char *name;
} levels[] = {
    {MPI_THREAD_SINGLE, "MPI_THREAD_SINGLE"},
    {MPI_THREAD_FUNNELED, "MPI_THREAD_FUNNELED"},
    {MPI_THREAD_SERIALIZED, "MPI_THREAD_SERIALIZED"},
    {MPI_THREAD_MULTIPLE, "MPI_THREAD_MULTIPLE"},
};

bool threads_on;
atomic_bool threads_are_multiple;
static atomic_bool is_for_good;

static pthread_mutex_t objects_mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void threads_allow_multiple(void)
{
    threads_are_multiple = true;
    threads_switch_on();
}

void threads_switch_on(void)
{
    is_for_good = true;
    threads_switch_on_for_now();
}

void threads_switch_on_for_now(void)
{
    /* Once it is on, other threads read it. */
    if (!threads_on)
        threads_on = true;
}

void threads_switch_back(void)
{
    if (!is_for_good)
        threads_on = false;
}

int threads_create(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

const char *threads_level_name(int level)
{
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        if (levels[i].level == level)
            return levels[i].name;
    return NULL;
}

bool threads_is_level_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        if (text_equal(levels[i].name, name))
            return true;
    return false;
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
