/* The module that is preloaded into every rank. When the process is about to die of a fault or an
 * abort, it lets the proxy read its stack first.
 *
 * To the program, our handler looks like the default action. Runtimes that set a handler only where
 * there is none thus set theirs, and one that restores the default in order to die comes to us. */
#include "hydra_proxy/preloaded/crash_record.h"
#include "hydra_proxy/preloaded/preload_list.h"

#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

typedef void signal_handler(int number);

static struct sockaddr_un proxy_address;
static socklen_t proxy_address_length;
static pid_t watched; /* 0 in a wrapper; and a process that the rank forks is not the rank */
static _Atomic pid_t crashed;

/* For an overflow of the main thread's stack. It takes no memory until then. */
static char handler_stack[256 << 10];

static int next_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    static __typeof__(sigaction) *_Atomic next;
    if (!next)
        next = dlsym(RTLD_NEXT, "sigaction");
    return next(number, action, old);
}

static void wait_for_proxy(const siginfo_t *info)
{
    struct crash_record record = {
        .pthread = (uintptr_t)pthread_self(),
        .thread = (int32_t)syscall(SYS_gettid),
        .signal = (int16_t)info->si_signo,
        .was_raised = (int16_t)(info->si_code <= 0),
    };
    struct ucred proxy;
    socklen_t length = sizeof proxy;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connect(fd, (struct sockaddr *)&proxy_address, proxy_address_length) < 0 ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &proxy, &length) < 0 || proxy.uid != geteuid())
        return;
    prctl(PR_SET_PTRACER, proxy.pid);
    if (send(fd, &record, sizeof record, MSG_NOSIGNAL) > 0)
        poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, CRASH_HOLD_SECONDS * 1000);
}

/* The signal comes again as we return, so a core dump has its own registers and address. */
static void on_crash(int number, siginfo_t *info, void *context __attribute__((unused)))
{
    if (getpid() == watched) {
        crashed = watched;
        wait_for_proxy(info);
    }
    next_sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    if (syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), number, info) < 0)
        raise(number);
}

/* The other threads go on while one waits for the proxy. If one of them exited, the crash would be
 * lost, and the status might be 0. */
__attribute__((destructor)) static void wait_for_death(void)
{
    unsigned seconds = crashed && crashed == getpid() ? 2 * CRASH_HOLD_SECONDS : 0;
    while (seconds > 0)
        seconds = sleep(seconds);
}

static bool is_watched(int number)
{
    return watched && (number == SIGSEGV || number == SIGBUS || number == SIGFPE ||
                       number == SIGILL || number == SIGABRT || number == SIGTRAP);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    struct sigaction ours = {.sa_sigaction = on_crash, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigfillset(&ours.sa_mask);
    bool is_default = action && action->sa_handler == SIG_DFL;
    int result = next_sigaction(number, is_default && is_watched(number) ? &ours : action, old);
    if (result == 0 && old && old->sa_sigaction == on_crash)
        *old = (struct sigaction){.sa_handler = SIG_DFL};
    return result;
}

static signal_handler *set_handler(int number, signal_handler *handler, unsigned flags)
{
    struct sigaction old;
    struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags};
    return sigaction(number, &action, &old) < 0 ? SIG_ERR : old.sa_handler;
}

/* The C library's does not call the sigaction above. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
signal_handler *signal(int number, signal_handler *handler)
{
    static __typeof__(signal) *_Atomic next;
    if (is_watched(number))
        return set_handler(number, handler, SA_RESTART);
    if (!next)
        next = dlsym(RTLD_NEXT, "signal");
    return next(number, handler);
}

/* What `signal` becomes on glibc in a program that is compiled as strict ISO C. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-*) */
signal_handler *__sysv_signal(int number, signal_handler *handler);
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
signal_handler *__sysv_signal(int number, signal_handler *handler)
{
    return set_handler(number, handler, SA_RESETHAND | SA_NODEFER);
}

/* AddressSanitizer would refuse to run behind us, in a program that a wrapper starts. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

/* These only run the rank's real program, so they pass us on to it. */
static bool is_wrapper(const char *name)
{
    static const char names[][12] = {
        "sh",     "bash",  "dash",    "zsh",    "ksh",     "csh",     "tcsh",
        "env",    "time",  "timeout", "nice",   "numactl", "taskset", "hwloc-bind",
        "stdbuf", "nohup", "setsid",  "ionice", "chrt",    "prlimit",
    };
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (strcmp(name, names[i]) == 0)
            return true;
    }
    return false;
}

__attribute__((constructor)) static void prepare(void)
{
    if (is_wrapper(program_invocation_short_name))
        return;
    preload_list_leave("/" CRASH_MODULE);
    const char *name = getenv(CRASH_SOCKET_VARIABLE);
    if (!name)
        return;
    size_t length = strnlen(name, sizeof proxy_address.sun_path - 1);
    proxy_address.sun_family = AF_UNIX;
    memcpy(proxy_address.sun_path + 1, name, length);
    proxy_address_length = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
    watched = getpid();

    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && stack.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction old;
        if (is_watched(number) && sigaction(number, NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(number, &old, NULL);
    }
}
