#include "mpi/util/threads.h"

#include "base/memory.h"
#include "base/text.h"
#include "mpi/util/timing.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Two ticks of the slowest kernel timer, each of which empties a CPU's store buffer. */
#define STORE_DELAY_MAX (20 * MILLISECOND)

/* Our threads run the program's callbacks, and musl would give them 128 KiB. */
#define STACK_SIZE_MIN ((size_t)2 << 20)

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

static pthread_mutex_t objects_mutex = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local unsigned objects_depth;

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

struct thread_start {
    void *(*run)(void *);
    void *argument;
};

static _Thread_local bool is_ours;

static void *run_as_ours(void *allocated)
{
    struct thread_start start = *(struct thread_start *)allocated;
    free(allocated);
    is_ours = true;
    return start.run(start.argument);
}

bool threads_caller_is_ours(void)
{
    return is_ours;
}

int threads_create(pthread_t *thread, void *(*run)(void *), void *argument)
{
    /* The engine knows of one thread in each rank. Callers then do the work themselves. */
    if (timing_is_simulated)
        return ENOTSUP;
    struct thread_start *start = memory_zeroed(1, sizeof *start);
    *start = (struct thread_start){run, argument};
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_attr_t attributes;
    size_t stack_size;
    pthread_attr_init(&attributes);
    pthread_attr_getstacksize(&attributes, &stack_size);
    pthread_attr_setstacksize(&attributes, MAX(stack_size, STACK_SIZE_MIN));
    int failure = pthread_create(thread, &attributes, run_as_ours, start);
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure)
        free(start);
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

/* Differs between the threads that are alive. */
HOT const void *thread_identity(void)
{
#if defined(__x86_64__)
    const void *self;
    __asm__("mov %%fs:0, %0" : "=r"(self));
    return self;
#else
    return (const void *)pthread_self();
#endif
}

static long membarrier(int command)
{
    return syscall(SYS_membarrier, command, 0, 0);
}

void lock_favor_caller(struct lock *lock)
{
    long commands = membarrier(MEMBARRIER_CMD_QUERY);
    if (commands > 0 && commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED)
        lock->favored_now = lock->favored = thread_identity();
}

HOT bool lock_try_by_favor(struct lock *lock)
{
    const void *self = thread_identity();
    if (atomic_load_explicit(&lock->favored_now, memory_order_relaxed) != self)
        return false;
    atomic_store_explicit(&lock->use, FAVOR_TRYING, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    if (UNLIKELY(atomic_load_explicit(&lock->favored_now, memory_order_acquire) != self)) {
        atomic_store_explicit(&lock->use, FAVOR_UNUSED, memory_order_release);
        return false;
    }
    atomic_store_explicit(&lock->use, FAVOR_HOLDING, memory_order_relaxed);
    return true;
}

/* Under the mutex. After the fence, either the favored thread sees that it is no longer that, or we
 * see its use. Registering can take milliseconds, so it is not done before it is needed. By then a
 * sandbox may forbid it, and we wait instead until any CPU has long written its stores. */
static void end_favor(struct lock *lock)
{
    long failed = membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
    lock->favored_now = lock->favored = NULL;
    if (!failed && membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) == 0)
        return;
    for (int64_t end = clock_nanoseconds() + STORE_DELAY_MAX; clock_nanoseconds() < end;)
        timing_sleep(NULL, 0, MILLISECOND);
}

/* For a thread that has just got the mutex. Gives it up if the favored one is still inside. */
static bool keep_mutex(struct lock *lock)
{
    if (UNLIKELY(atomic_load_explicit(&lock->favored_now, memory_order_relaxed)))
        end_favor(lock);
    if (LIKELY(atomic_load_explicit(&lock->use, memory_order_acquire) == FAVOR_UNUSED))
        return true;
    pthread_mutex_unlock(&lock->mutex);
    return false;
}

static bool try_mutex(struct lock *lock)
{
    return pthread_mutex_trylock(&lock->mutex) == 0 && keep_mutex(lock);
}

NOT_INLINED static void take_mutex(struct lock *lock)
{
    if (try_mutex(lock))
        return;
    atomic_fetch_add_explicit(&lock->contenders, 1, memory_order_relaxed);
    for (pthread_mutex_lock(&lock->mutex); !keep_mutex(lock); pthread_mutex_lock(&lock->mutex))
        timing_sleep(NULL, 0, 10 * MICROSECOND);
    atomic_fetch_sub_explicit(&lock->contenders, 1, memory_order_relaxed);
}

void lock_take_slowly(struct lock *lock)
{
    if (!lock_try_by_favor(lock))
        take_mutex(lock);
}

bool lock_try_slowly(struct lock *lock)
{
    return lock_try_by_favor(lock) || try_mutex(lock);
}

static bool is_held_by_favor(const struct lock *lock)
{
    return atomic_load_explicit(&lock->use, memory_order_relaxed) == FAVOR_HOLDING;
}

bool lock_seems_held(struct lock *lock)
{
    if (is_held_by_favor(lock) || pthread_mutex_trylock(&lock->mutex) != 0)
        return true;
    pthread_mutex_unlock(&lock->mutex);
    return false;
}

void lock_release_slowly(struct lock *lock)
{
    if (is_held_by_favor(lock))
        atomic_store_explicit(&lock->use, FAVOR_UNUSED, memory_order_release);
    else
        pthread_mutex_unlock(&lock->mutex);
}

void lock_suspend_favor(struct lock *lock, bool is_held)
{
    if (is_held && !is_held_by_favor(lock))
        return;
    pthread_mutex_lock(&lock->mutex);
    atomic_store_explicit(&lock->favored_now, NULL, memory_order_relaxed);
    atomic_store_explicit(&lock->use, FAVOR_UNUSED, memory_order_release);
}

void lock_give_up_favor(struct lock *lock)
{
    lock_suspend_favor(lock, true);
    lock->favored = NULL;
}

void lock_resume_favor(struct lock *lock)
{
    atomic_store_explicit(&lock->favored_now, lock->favored, memory_order_release);
}

void objects_lock(void)
{
    if (objects_depth++ == 0)
        pthread_mutex_lock(&objects_mutex);
}

void objects_unlock(void)
{
    if (--objects_depth == 0)
        pthread_mutex_unlock(&objects_mutex);
}
