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

bool descendants_read_status(pid_t pid, struct process_status *status)
{
    struct buffer file = procfs_read("/proc/%d/status", pid);
    bool exists = file.len > 0;
    if (exists) {
        struct bytes name = procfs_field(&file, "Name:");
        char state = procfs_field(&file, "State:").data[0];
        snprintf(status->name, sizeof status->name, "%.*s", (int)name.len, name.data);
        status->handled = procfs_number(&file, "SigCgt:", 16);
        status->is_stopped = state == 'T' || state == 't';
        status->is_traced = procfs_number(&file, "TracerPid:", 10) != 0;
    }
    buffer_free(&file);
    return exists;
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
    struct buffer file = procfs_read("/proc/%d/stat", pid);
    const char *line = buffer_text(&file);
    bool lives_on = file.len > 0 && !(stat_field(line, FIELD_FLAGS) & FLAG_EXITING);
    int status = lives_on ? DESCENDANTS_NOT_DYING : (int)stat_field(line, FIELD_EXIT_CODE);
    buffer_free(&file);
    return status;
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
    return known && text_is_among(text_basename(program), names);
}

static struct buffer read_children(pid_t pid)
{
    return procfs_read("/proc/%d/task/%d/children", pid, pid);
}

bool descendants_any_traced(pid_t pid)
{
    struct process_status status;
    bool found = descendants_read_status(pid, &status) && status.is_traced;
    struct buffer children = read_children(pid);
    uint32_t child;
    for (struct bytes rest = buffer_bytes(&children);
         !found && bytes_to_number(bytes_split(&rest, ' '), INT32_MAX, &child);)
        found = descendants_any_traced((pid_t)child);
    buffer_free(&children);
    return found;
}

/* 0 if there is none. */
static pid_t first_child(pid_t pid)
{
    struct buffer children = read_children(pid);
    pid_t child = (pid_t)procfs_number(&children, "", 10);
    buffer_free(&children);
    return child;
}

pid_t descendants_unwrap(pid_t pid)
{
    for (pid_t child; descendants_is_wrapper(pid) && (child = first_child(pid)) > 0;)
        pid = child;
    return pid;
}
