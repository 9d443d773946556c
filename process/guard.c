#include "process/guard.h"

#include "process/descendants.h"
#include "process/scratch.h"
#include "process/signals.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void pass_on(pid_t child, const siginfo_t *info)
{
    int number = info->si_signo == SIGNAL_FROM_GUARD ? info->si_value.sival_int : info->si_signo;
    if (number != SIGCHLD)
        signals_relay(child, number);
}

static _Noreturn void run_guard(pid_t child, bool sweeps)
{
    /* A signal meant for the job must not take its guard away. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);

    int status = 0;
    for (pid_t ended = 0; ended != child && ended >= 0;) {
        ended = waitpid(-1, &status, WNOHANG);
        siginfo_t info;
        if (ended == 0 && sigwaitinfo(&all, &info) > 0)
            pass_on(child, &info);
    }
    if (status != 0 && sweeps) {
        descendants_sweep();
        scratch_remove_abandoned();
    }
    _exit(signals_shell_status(status));
}

static int fork_and_watch(bool sweeps, struct error *err)
{
    sigset_t relayed;
    sigemptyset(&relayed);
    sigaddset(&relayed, SIGNAL_FROM_GUARD);
    sigprocmask(SIG_BLOCK, &relayed, NULL);
    pid_t child = fork();
    if (child < 0)
        return error_from_errno(err, "cannot create a process");
    if (child > 0)
        run_guard(child, sweeps);
    return 0;
}

int guard_start(struct error *err)
{
    signal(SIGCHLD, SIG_DFL);
    if (!descendants_become_subreaper()) {
        /* The children of a login shell are not ours to end, so we leave them a level above. */
        if (fork_and_watch(false, err) < 0)
            return -1;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        descendants_become_subreaper();
    }
    if (fork_and_watch(true, err) < 0)
        return -1;
    setpgid(0, 0); /* so that one signal to a group cannot kill us both */
    return 0;
}
