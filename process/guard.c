#include "process/guard.h"

#include "process/family.h"
#include "process/scratch.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void stand_guard(pid_t child, bool sweeps)
{
    /* A signal meant for the job must not take its guard away. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);

    int status = 0;
    for (pid_t ended = 0; ended != child && ended >= 0;)
        ended = wait(&status);
    if (status != 0 && sweeps) {
        family_sweep();
        scratch_remove_abandoned();
    }
    _exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

static int fork_and_watch(bool sweeps, struct error *err)
{
    pid_t child = fork();
    if (child < 0)
        return error_from_errno(err, "cannot create a process");
    if (child > 0)
        stand_guard(child, sweeps);
    return 0;
}

int guard_start(struct error *err)
{
    signal(SIGCHLD, SIG_DFL);
    if (!family_found()) {
        /* The children of a login shell are not ours to end, so we leave them a level above. */
        if (fork_and_watch(false, err) < 0)
            return -1;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        family_found();
    }
    return fork_and_watch(true, err);
}
