/* start: runs a program in a process group of its own, with chosen descriptors and blocked
 * signals. The child shares our memory until it executes, so the cost does not grow with us. */
#pragma once

#include "base/affinity.h"
#include "base/error.h"

#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

/* What every child of this process has in common. */
struct starter {
    struct rlimit open_files; /* as we were given it, and as children get it */
    int null_fd;
    bool sealed;
    int *passed_fds; /* that children inherit although it is sealed */
    size_t passed_count;
};

/* Also raises our own limit on open files as far as it goes. */
int starter_init(struct starter *starter, struct error *err);

/* From now on, children inherit no descriptor that they would not have inherited so far. For use
 * before loading a library that opens descriptors without close-on-exec. */
void starter_seal(struct starter *starter);
void starter_free(struct starter *starter);

struct start_plan {
    const char *program; /* a path; nothing is searched */
    char *const *argv;
    char *const *envp;
    const char *wdir;                /* NULL: ours */
    int stdio[3];                    /* -1: /dev/null */
    int extra_fd;                    /* 0: none */
    int extra_target;                /* the number that it has in the child */
    const struct affinity *affinity; /* NULL: ours. It must last until the program runs */
    int death_signal;                /* sent to the child when we die; 0: none */
    const sigset_t *blocked;         /* NULL: none. It must last until the program runs */
    bool leave_terminal; /* so that /dev/tty fails, where it would stop a background process */
    bool crowded;        /* it is one of more processes than CPUs, which are to take turns */
    bool held;           /* it is stopped before the program's first instruction, until a SIGCONT */
};

/* Returns the child's id once the program is running, or -1 with errno set. */
pid_t process_start(const struct starter *starter, const struct start_plan *plan,
                    struct error *err);

/* The same in two steps, so that several children can load their programs at once. PLAN and its
 * descriptors are no longer needed after the first. Until the second, the child shares our errno:
 * rely on it for nothing, and expect a failure's cause to be exact only from process_start. */
struct starting;
struct starting *process_begin(const struct starter *starter, const struct start_plan *plan);
pid_t process_await(struct starting *child, struct error *err);
