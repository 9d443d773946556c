#include "process/descendants.h"

#include "base/error.h"
#include "base/loop.h"
#include "base/memory.h"
#include "base/text.h"
#include "process/procfs.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* Of /proc/PID/stat, as proc(5) counts them. */
    FIELD_NAME = 2,
    FIELD_FLAGS = 9,
    FIELD_EXIT_CODE = 52,
    FLAG_EXITING = 4, /* the kernel's PF_EXITING */
};

static bool can_wait_for(idtype_t type, pid_t pid)
{
    siginfo_t info;
    return waitid(type, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

static bool has_children(void)
{
    return can_wait_for(P_ALL, 0);
}

bool descendants_become_subreaper(void)
{
    return !has_children() && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
}

pid_t *descendants_select(bool (*wanted)(pid_t pid, void *arg), void *arg, size_t *count)
{
    return procfs_list("/proc", wanted, arg, count);
}

static bool is_child(pid_t pid, void *arg UNUSED)
{
    return can_wait_for(P_PID, pid);
}

pid_t *descendants_children(size_t *count)
{
    *count = 0;
    return has_children() ? descendants_select(is_child, NULL, count) : NULL;
}

void descendants_sweep(void)
{
    if (!has_children())
        return;
    double deadline = loop_now() + DESCENDANTS_KILL_SECONDS;
    do {
        size_t count;
        pid_t *children = descendants_children(&count);
        for (size_t i = 0; i < count; i++)
            kill(children[i], SIGKILL);
        free(children);
        usleep(1000);
        while (waitpid(-1, NULL, WNOHANG) > 0)
            continue;
    } while (has_children() && loop_now() < deadline);
}

bool descendants_read_status(pid_t pid, struct process_status *facts)
{
    char *path = text_format("/proc/%d/status", pid);
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return false;
    *facts = (struct process_status){0};
    for (char line[256]; fgets(line, sizeof line, file);) {
        const char *name = text_after(line, "Name:\t");
        const char *caught = text_after(line, "SigCgt:\t");
        const char *state = text_after(line, "State:\t");
        const char *tracer = text_after(line, "TracerPid:\t");
        if (state)
            facts->is_stopped = *state == 'T' || *state == 't';
        if (tracer)
            facts->is_traced = *tracer != '0';
        if (name)
            snprintf(facts->name, sizeof facts->name, "%.*s", (int)strcspn(name, "\n"), name);
        if (caught)
            facts->handled = strtoull(caught, NULL, 16);
    }
    fclose(file);
    return true;
}

/* By name, since a stat could hang on a network file system. */
bool descendants_has_open(pid_t pid, const struct table *names)
{
    char *folder = text_format("/proc/%d/fd", pid);
    size_t count;
    int *fds = procfs_list(folder, NULL, NULL, &count);
    bool found = false;
    for (size_t i = 0; i < count && !found; i++) {
        char name[PATH_MAX];
        char *path = text_format("%s/%d", folder, fds[i]);
        ssize_t len = readlink(path, name, sizeof name);
        found = len > 0 && table_get(names, (struct bytes){name, (size_t)len});
        free(path);
    }
    free(fds);
    free(folder);
    return found;
}

/* 0 if LINE has no such field. */
static unsigned long stat_field(const char *line, int number)
{
    const char *field = strrchr(line, ')');
    for (int i = FIELD_NAME; field && i < number; i++)
        field = strchr(field + 1, ' ');
    return field ? strtoul(field, NULL, 10) : 0;
}

int descendants_dying_status(pid_t pid)
{
    char *path = text_format("/proc/%d/stat", pid);
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return 0;
    char line[2048];
    bool is_exiting =
        fgets(line, sizeof line, file) && stat_field(line, FIELD_FLAGS) & FLAG_EXITING;
    fclose(file);
    return is_exiting ? (int)stat_field(line, FIELD_EXIT_CODE) : DESCENDANTS_NOT_DYING;
}

bool descendants_is_wrapper(pid_t pid)
{
    static const char *const names[] = {
        "sh", "bash", "dash", "zsh", "ksh", "csh", "tcsh", "busybox", "time", "timeout", NULL,
    };
    char program[PATH_MAX] = "";
    char *path = text_format("/proc/%d/exe", pid);
    bool known = readlink(path, program, sizeof program - 1) > 0;
    free(path);
    return known && text_is_among(basename(program), names);
}

/* 0 if there is none. */
static pid_t first_child(pid_t pid)
{
    char *path = text_format("/proc/%d/task/%d/children", pid, pid);
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return 0;
    char line[32];
    pid_t child = fgets(line, sizeof line, file) ? (pid_t)strtol(line, NULL, 10) : 0;
    fclose(file);
    return child;
}

pid_t descendants_unwrap(pid_t pid)
{
    for (pid_t child; descendants_is_wrapper(pid) && (child = first_child(pid)) > 0;)
        pid = child;
    return pid;
}
