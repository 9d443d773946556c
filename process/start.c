#include "process/start.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* The child never returns from its frames, so it would leave their guard zones in our stack. */
#define IN_CHILD __attribute__((no_sanitize_address))

enum {
    CHILD_STACK_SIZE = 64 << 10
};

struct child {
    const struct starter *starter;
    const struct start_plan *plan;
    pid_t parent;
    int failure; /* an errno, written by the child */
};

int starter_init(struct starter *starter, struct error *err)
{
    getrlimit(RLIMIT_NOFILE, &starter->open_files);
    rlim_t most = starter->open_files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
    starter->null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    return starter->null_fd < 0 ? error_from_errno(err, "cannot open /dev/null") : 0;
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

IN_CHILD static int prepare(const struct child *child)
{
    const struct start_plan *plan = child->plan;
    setpgid(0, 0);
    if (plan->death_signal) {
        prctl(PR_SET_PDEATHSIG, plan->death_signal);
        if (getppid() != child->parent)
            return -1;
    }
    if (plan->leave_terminal)
        leave_terminal();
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
    return sigprocmask(SIG_SETMASK, &none, NULL);
}

IN_CHILD static int run_child(void *arg)
{
    struct child *child = arg;
    if (prepare(child) >= 0)
        execve(child->plan->program, child->plan->argv, child->plan->envp);
    child->failure = errno;
    return 127;
}

pid_t process_start(const struct starter *starter, const struct start_plan *plan, struct error *err)
{
    alignas(16) char stack[CHILD_STACK_SIZE];
    struct child child = {.starter = starter, .plan = plan, .parent = getpid()};
    pid_t pid = clone(run_child, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, &child);
    if (pid < 0) {
        error_from_errno(err, "cannot create a process");
        return errno == EAGAIN ? error_advise(err, "see the limit on processes (ulimit -u)") : -1;
    }
    if (child.failure) {
        waitpid(pid, NULL, 0);
        errno = child.failure;
        return error_from_errno(err, "cannot run %s", plan->program);
    }
    return pid;
}
