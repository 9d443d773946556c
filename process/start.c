#include "process/start.h"

#include "base/memory.h"
#include "base/strings.h"
#include "base/text.h"
#include "process/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* The child never returns from its frames, so it would leave their guard zones in our memory. */
#define IN_CHILD __attribute__((no_sanitize_address))

enum {
    CHILD_STACK_SIZE = 32 << 10
};

struct starting {
    const struct starter *starter;
    struct start_plan plan; /* points to the copies below */
    char *program;
    char *wdir;
    struct strings argv;
    struct strings envp;
    char *stack;

    pid_t parent;
    pid_t pid;
    _Atomic pid_t in_our_memory; /* the kernel clears it when the child executes or dies */
    int failure;                 /* an errno */
    bool binding_failed;
    bool holding_failed;
};

int starter_init(struct starter *starter, struct error *err)
{
    getrlimit(RLIMIT_NOFILE, &starter->open_files);
    rlim_t most = starter->open_files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
    starter->null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    return starter->null_fd < 0 ? error_from_errno(err, "cannot open /dev/null") : 0;
}

void starter_seal(struct starter *starter)
{
    if (!starter->sealed)
        starter->passed_fds = descriptors_inheritable(&starter->passed_count);
    starter->sealed = true;
}

void starter_free(struct starter *starter)
{
    free(starter->passed_fds);
    if (starter->null_fd > 0)
        close(starter->null_fd);
}

/* On an older kernel this fails, and the child merely gets descriptors that it does not need. */
IN_CHILD static void hide_foreign_descriptors(const struct starter *starter)
{
    descriptors_hide_at_once();
    for (size_t i = 0; i < starter->passed_count; i++)
        fcntl(starter->passed_fds[i], F_SETFD, 0);
}

IN_CHILD static int apply_affinity(const struct affinity *affinity)
{
    const struct mask *cpus = &affinity->cpus;
    const struct mask *nodes = &affinity->memory_nodes;
    if (cpus->count &&
        syscall(SYS_sched_setaffinity, 0, cpus->count * sizeof(long), cpus->words) < 0)
        return -1;
    /* The kernel reads one bit fewer than it is told. */
    unsigned long bits = nodes->count ? nodes->count * LONG_BIT + 1 : 0;
    if (affinity->memory_policy &&
        syscall(SYS_set_mempolicy, affinity->memory_policy, nodes->words, bits) < 0)
        return -1;
    return 0;
}

IN_CHILD static int move_descriptor(int from, int to)
{
    return from == to ? fcntl(to, F_SETFD, 0) : dup2(from, to);
}

/* A new session would do this too, but would hide the child from a scheduler's accounting. */
IN_CHILD static void leave_terminal(void)
{
    int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (terminal >= 0)
        ioctl(terminal, TIOCNOTTY);
}

/* A batch process has the same share of the CPU, but does not preempt another when it wakes. So a
 * server can answer many of them in one go, where each answer would cost two switches. A policy
 * that the user chose stays. */
IN_CHILD static void use_batch_scheduling(void)
{
    /* musl's wrappers always fail. */
    if (syscall(SYS_sched_getscheduler, 0) == SCHED_OTHER)
        syscall(SYS_sched_setscheduler, 0, SCHED_BATCH, &(struct sched_param){0});
}

IN_CHILD static int prepare(struct starting *child)
{
    const struct start_plan *plan = &child->plan;
    setpgid(0, 0);
    if (plan->death_signal) {
        prctl(PR_SET_PDEATHSIG, plan->death_signal);
        if (getppid() != child->parent)
            return -1;
    }
    if (plan->leave_terminal)
        leave_terminal();
    if (plan->crowded)
        use_batch_scheduling();
    if (plan->affinity && apply_affinity(plan->affinity) < 0) {
        child->binding_failed = true;
        return -1;
    }
    if (child->starter->sealed)
        hide_foreign_descriptors(child->starter);
    for (int fd = 0; fd < 3; fd++) {
        int source = plan->stdio[fd] < 0 ? child->starter->null_fd : plan->stdio[fd];
        if (move_descriptor(source, fd) < 0)
            return -1;
    }
    if (plan->extra_fd && move_descriptor(plan->extra_fd, plan->extra_target) < 0)
        return -1;
    if (plan->wdir && chdir(plan->wdir) < 0)
        return -1;
    setrlimit(RLIMIT_NOFILE, &child->starter->open_files);

    /* We install no handlers, so unblocking cannot run our code on this borrowed memory. */
    sigset_t none;
    sigemptyset(&none);
    return sigprocmask(SIG_SETMASK, plan->blocked ? plan->blocked : &none, NULL);
}

/* Only a traced process stops at the end of exec. */
IN_CHILD static int ask_to_be_held(struct starting *child)
{
    child->holding_failed = child->plan.held && syscall(SYS_ptrace, PTRACE_TRACEME, 0, 0, 0) < 0;
    return child->holding_failed ? -1 : 0;
}

/* Turns that stop into an ordinary one, so that a debugger can attach. An exit is left for the
 * caller to reap. */
static void hold(pid_t pid)
{
    siginfo_t info;
    if (waitid(P_PID, (id_t)pid, &info, WEXITED | WSTOPPED | WNOWAIT) < 0 ||
        info.si_code != CLD_TRAPPED)
        return;
    if (syscall(SYS_ptrace, PTRACE_DETACH, pid, 0, SIGSTOP) == 0)
        waitid(P_PID, (id_t)pid, &info, WEXITED | WSTOPPED | WNOWAIT);
}

IN_CHILD static int run_child(void *arg)
{
    struct starting *child = arg;
    if (prepare(child) >= 0 && ask_to_be_held(child) >= 0)
        execve(child->program, child->plan.argv, child->plan.envp);
    child->failure = errno;
    return 127;
}

static char *const *copy_vector(struct strings *copy, char *const *vector)
{
    static char *const empty[] = {NULL};
    for (; vector && *vector; vector++)
        strings_add(copy, *vector);
    return copy->items ? copy->items : empty;
}

static pid_t clone_child(struct starting *child, int flags)
{
    flags |= CLONE_VM | CLONE_CHILD_CLEARTID | SIGCHLD;
    child->in_our_memory = !(flags & CLONE_VFORK);
    return clone(run_child, child->stack + CHILD_STACK_SIZE, flags, child, NULL, NULL,
                 &child->in_our_memory);
}

static struct starting *begin(const struct starter *starter, const struct start_plan *plan,
                              int flags)
{
    struct starting *child = memory_zeroed(1, sizeof *child);
    child->starter = starter;
    child->parent = getpid();
    child->stack = memory_resize(NULL, CHILD_STACK_SIZE, 1);
    child->plan = *plan;
    child->plan.program = child->program = text_copy(plan->program);
    child->plan.wdir = child->wdir = plan->wdir ? text_copy(plan->wdir) : NULL;
    if (!(flags & CLONE_VFORK)) {
        child->plan.argv = copy_vector(&child->argv, plan->argv);
        child->plan.envp = copy_vector(&child->envp, plan->envp);
    }

    child->pid = clone_child(child, flags);
    if (child->pid < 0 && errno == EINVAL) /* QEMU's user mode has only vfork */
        child->pid = clone_child(child, CLONE_VFORK);
    if (child->pid < 0)
        child->failure = errno;
    return child;
}

struct starting *process_begin(const struct starter *starter, const struct start_plan *plan)
{
    return begin(starter, plan, 0);
}

static void explain_failure(const struct starting *child, struct error *err)
{
    errno = child->failure;
    if (child->binding_failed)
        error_from_errno(err, "the kernel refuses its binding");
    else if (child->holding_failed)
        error_from_errno(err, "cannot hold it for the debugger: ptrace");
    else if (child->pid > 0)
        error_from_errno(err, "cannot run %s", child->program);
    else
        error_from_errno(err, "cannot create a process");
    if (child->failure == EAGAIN)
        error_advise(err, "see the limit on processes (ulimit -u)");
}

pid_t process_await(struct starting *child, struct error *err)
{
    while (child->pid > 0 && child->in_our_memory)
        syscall(SYS_futex, &child->in_our_memory, FUTEX_WAIT, 1, NULL);
    pid_t pid = child->pid;
    int failure = child->binding_failed || child->holding_failed ? EINVAL : child->failure;
    if (failure)
        explain_failure(child, err);
    if (failure && pid > 0)
        waitpid(pid, NULL, 0);
    else if (!failure && child->plan.held)
        hold(pid);
    strings_free(&child->argv);
    strings_free(&child->envp);
    free(child->program);
    free(child->wdir);
    free(child->stack);
    free(child);
    errno = failure;
    return failure ? -1 : pid;
}

pid_t process_start(const struct starter *starter, const struct start_plan *plan, struct error *err)
{
    return process_await(begin(starter, plan, CLONE_VFORK), err);
}
