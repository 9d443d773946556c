#include "hydra_proxy/pmix/host/loop_lock.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t upcall_ended = PTHREAD_COND_INITIALIZER;
static atomic_ulong asked;
static unsigned long ended;
static int wake_fd;                  /* written once for each upcall that wants the lock */
static _Thread_local unsigned depth; /* libpmix may call us back from within a call of ours */

static void on_wake(void *arg UNUSED)
{
    eventfd_read(wake_fd, &(eventfd_t){0});
    unsigned long due = asked;
    while (ended < due)
        pthread_cond_wait(&upcall_ended, &lock);
}

int loop_lock_start(struct event_base *loop, struct error *err)
{
    wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (wake_fd < 0)
        return error_from_errno(err, "cannot create an eventfd");
    loop_watch(loop, wake_fd, on_wake, NULL);
    loop_lock_reclaim(NULL);
    return 0;
}

int loop_lock_begin(void)
{
    if (depth++ == 0) {
        asked++;
        eventfd_write(wake_fd, 1);
        pthread_mutex_lock(&lock);
    }
    return 0;
}

void loop_lock_end(const int *unused UNUSED)
{
    if (--depth > 0)
        return;
    ended++;
    pthread_mutex_unlock(&lock);
    pthread_cond_signal(&upcall_ended);
}

int loop_lock_lend(void)
{
    depth = 0;
    pthread_mutex_unlock(&lock);
    return 0;
}

void loop_lock_reclaim(const int *unused UNUSED)
{
    pthread_mutex_lock(&lock);
    depth = 1;
}
