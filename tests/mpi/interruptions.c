#include "tests/mpi/interruptions.h"

#include "tests/mpi/case.h"

#include <signal.h>
#include <sys/time.h>

static void do_nothing(int number)
{
    (void)number;
}

void interruptions_start(void)
{
    struct timeval period = {.tv_usec = 200};
    CHECK_EQUAL(sigaction(SIGALRM, &(struct sigaction){.sa_handler = do_nothing}, NULL), 0);
    CHECK_EQUAL(setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL), 0);
}

void interruptions_stop(void)
{
    CHECK_EQUAL(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL), 0);
}
