#include "mpi/wireup/last_flush.h"

#include "base/error.h"
#include "config.h"

#include <pthread.h>
#include <stdio.h>
#include <time.h>

enum {
    TIMEOUT_SECONDS = 3
};

/* Unlike fflush(NULL), fcloseall flushes as exit does, and in most versions of glibc that takes no
 * stream's lock. Where it does, stdout must not be held up by another stream. */
static void *flush_streams(void *arg UNUSED)
{
    if (ftrylockfile(stdout) == 0) {
        fflush(stdout);
        funlockfile(stdout);
    }
#if HAVE_GLIBC
    fcloseall();
#else
    fflush(NULL);
#endif
    return NULL;
}

void last_flush(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, flush_streams, NULL) != 0) {
        flush_streams(NULL);
        return;
    }
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += TIMEOUT_SECONDS;
    pthread_timedjoin_np(thread, NULL, &deadline);
}
