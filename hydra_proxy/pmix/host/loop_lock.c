#include "hydra_proxy/pmix/host/loop_lock.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t loop_lock_ended = PTHREAD_COND_INITIALIZER;
static atomic_ulong asked;
static unsigned long ended;
static int bell;                     /* rung once for each request */
static _Thread_local unsigned depth; /* libpmix may call us back from within a call of ours */

static void on_bell(void *arg UNUSED)
{
    eventfd_read(bell, &(eventfd_t){0});
    unsigned long due = asked;
    while (ended < due)
        pthread_cond_wait(&loop_lock_ended, &turn);
}

int loop_lock_start(struct event_base *loop, struct error *err)
{
    bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (bell < 0)
        return error_from_errno(err, "cannot create an eventfd");
    loop_watch(loop, bell, on_bell, NULL);
    loop_lock_reclaim(NULL);
    return 0;
}

int loop_lock_begin(void)
{
    if (depth++ == 0) {
        asked++;
        eventfd_write(bell, 1);
        pthread_mutex_lock(&turn);
    }
    return 0;
}

void loop_lock_end(const int *unused UNUSED)
{
    if (--depth > 0)
        return;
    ended++;
    pthread_mutex_unlock(&turn);
    pthread_cond_signal(&loop_lock_ended);
}

int loop_lock_lend(void)
{
    depth = 0;
    pthread_mutex_unlock(&turn);
    return 0;
}

void loop_lock_reclaim(const int *unused UNUSED)
{
    pthread_mutex_lock(&turn);
    depth = 1;
}
