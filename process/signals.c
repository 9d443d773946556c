#include "process/signals.h"

#include "base/memory.h"

#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STANDARD_SIGNALS = 32
};

static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

int signals_open(const int *numbers, size_t count, struct error *err)
{
    /* While SIGCHLD is ignored, the kernel discards the exit statuses of children. */
    signal(SIGCHLD, SIG_DFL);

    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGCHLD);
    for (size_t i = 0; i < count; i++) {
        if (!is_ignored(numbers[i]))
            sigaddset(&wanted, numbers[i]);
    }

    static const int from_io[] = {SIGPIPE, SIGXFSZ, SIGTTIN, SIGTTOU};
    sigset_t blocked = wanted;
    for (size_t i = 0; i < COUNT_OF(from_io); i++)
        sigaddset(&blocked, from_io[i]);
    sigprocmask(SIG_SETMASK, &blocked, NULL);

    int fd = signalfd(-1, &wanted, SFD_NONBLOCK | SFD_CLOEXEC);
    return fd < 0 ? error_from_errno(err, "cannot watch for signals") : fd;
}

void signals_relay(pid_t child, int number)
{
    sigqueue(child, SIGNAL_FROM_GUARD, (union sigval){.sival_int = number});
}

struct arrived_signal signals_next(int fd)
{
    struct signalfd_siginfo info;
    if (read(fd, &info, sizeof info) != sizeof info)
        return (struct arrived_signal){0};
    if ((int)info.ssi_signo != SIGNAL_FROM_GUARD)
        return (struct arrived_signal){(int)info.ssi_signo,
                                       .from_terminal = info.ssi_code == SI_KERNEL};
    bool is_standard = info.ssi_int > 0 && info.ssi_int < STANDARD_SIGNALS;
    return (struct arrived_signal){is_standard && !is_ignored(info.ssi_int) ? info.ssi_int : 0,
                                   .at_guard = true};
}

void signals_act_by_default(int number)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    raise(number);
    pthread_sigmask(SIG_UNBLOCK, &one, NULL);
    pthread_sigmask(SIG_BLOCK, &one, NULL);
}

void signals_die_if_interrupt(int number)
{
    if (number == SIGINT)
        signals_act_by_default(SIGINT);
}

int signals_shell_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

uint32_t signals_ignored(void)
{
    uint32_t set = 0;
    for (int number = 1; number < STANDARD_SIGNALS; number++) {
        if (number != SIGCHLD && is_ignored(number))
            set |= 1U << number;
    }
    return set;
}

void signals_ignore_exactly(uint32_t set)
{
    uint32_t changed = (set ^ signals_ignored()) & ~(1U << SIGCHLD);
    for (int number = 1; number < STANDARD_SIGNALS; number++) {
        if (changed >> number & 1)
            signal(number, set >> number & 1 ? SIG_IGN : SIG_DFL);
    }
}

struct signal_name signals_name(int number)
{
    static const char *const names[] = {
        [SIGHUP] = "HUP",   [SIGINT] = "INT",   [SIGQUIT] = "QUIT", [SIGILL] = "ILL",
        [SIGTRAP] = "TRAP", [SIGABRT] = "ABRT", [SIGBUS] = "BUS",   [SIGFPE] = "FPE",
        [SIGKILL] = "KILL", [SIGUSR1] = "USR1", [SIGSEGV] = "SEGV", [SIGUSR2] = "USR2",
        [SIGPIPE] = "PIPE", [SIGALRM] = "ALRM", [SIGTERM] = "TERM", [SIGXCPU] = "XCPU",
        [SIGXFSZ] = "XFSZ", [SIGSYS] = "SYS",
    };
    struct signal_name name;
    if ((size_t)number < COUNT_OF(names) && names[number])
        snprintf(name.text, sizeof name.text, "SIG%s", names[number]);
    else
        snprintf(name.text, sizeof name.text, "signal %d", number);
    return name;
}
