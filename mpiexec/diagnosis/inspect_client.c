#include "mpiexec/diagnosis/inspect_client.h"

#include "base/text.h"
#include "base/user_socket.h"
#include "mpiexec/diagnosis/inspect_server.h"
#include "mpiexec/diagnosis/inspection.h"
#include "mpiexec/lease/pool_link.h"
#include "process/descendants.h"
#include "process/procfs.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* For a job that has only just started to open its inspection socket. */
#define SEARCH_SECONDS 1.0

enum {
    SEARCH_PAUSE_US = 50000,
    ANSWER_SECONDS = INSPECTION_SECONDS_MAX + 10,
    READ_SIZE = 4096,
};

struct found_jobs {
    size_t count;
    struct buffer pids; /* such as "12, 34" */
    int fd;             /* to the first */
    pid_t pid;
};

static void try_socket(const char *name, struct found_jobs *found)
{
    pid_t pid;
    int fd = user_socket_connect(name, false, &pid);
    if (fd < 0)
        return;
    buffer_printf(&found->pids, "%s%d", found->count ? ", " : "", pid);
    if (found->count++ > 0) {
        close(fd);
        return;
    }
    found->fd = fd;
    found->pid = pid;
}

/* Connections to an inspection socket are listed under its name too, but not with a listener's
 * flags. */
static void search(const char *kind, uint32_t pid, struct found_jobs *found)
{
    char *prefix =
        pid ? text_format("%s%u-%u-", kind, geteuid(), pid) : text_format("%s%u-", kind, geteuid());
    struct buffer sockets = procfs_read("/proc/net/unix");
    for (char *rest = sockets.data, *line; (line = strsep(&rest, "\n"));) {
        const char *name = strchr(line, '@');
        if (name && text_after(name + 1, prefix) && strstr(line, " 00010000 "))
            try_socket(name + 1, found);
    }
    buffer_free(&sockets);
    free(prefix);
}

/* A pool goes first, since its report has the ids of its jobs. */
static void search_pools_and_jobs(uint32_t pid, struct found_jobs *found)
{
    const char *own_pool = getenv(POOL_VARIABLE);
    if (!pid && own_pool)
        try_socket(own_pool, found);
    if (found->count == 0)
        search(POOL_SOCKET_PREFIX, pid, found);
    if (found->count == 0)
        search(INSPECT_SERVER_PREFIX, pid, found);
}

static int find_job(uint32_t pid, struct found_jobs *found, struct error *err)
{
    if (pid && kill((pid_t)pid, 0) < 0)
        return error_set(err,
                         errno == EPERM ? "process %u is another user's, and only a job's owner "
                                          "can inspect it"
                                        : "there is no process %u",
                         pid);
    double deadline = loop_now() + SEARCH_SECONDS;
    search_pools_and_jobs(pid, found);
    while (!found->count && loop_now() < deadline) {
        usleep(SEARCH_PAUSE_US);
        search_pools_and_jobs(pid, found);
    }
    if (found->count > 1)
        return error_set(err, "you have %zu jobs here; give --inspect one of %s", found->count,
                         found->pids.data);
    if (found->count == 0 && pid)
        return error_set(err, "process %u is not the mpiexec of a job of yours", pid);
    return found->count ? 0 : error_set(err, "you have no job whose mpiexec runs on this machine");
}

static int ask(int fd, pid_t pid, struct buffer *report, struct error *err)
{
    struct process_status facts;
    if (descendants_read_status(pid, &facts) && facts.is_stopped)
        return error_set(err, "job %d is suspended; continue it first", pid);
    send(fd, "?", 1, MSG_NOSIGNAL);
    for (;;) {
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, ANSWER_SECONDS * 1000) == 0)
            return error_set(err, "job %d does not answer", pid);
        ssize_t got = read(fd, buffer_reserve(report, READ_SIZE), READ_SIZE);
        buffer_resize(report, report->len + (got > 0 ? (size_t)got : 0));
        if (got == 0 || (got < 0 && errno != EAGAIN))
            return report->len ? 0 : error_set(err, "job %d is ending, and gave no report", pid);
    }
}

int inspect_client_ask(uint32_t pid, struct buffer *report, struct error *err)
{
    struct found_jobs found = {0};
    int result = find_job(pid, &found, err) < 0 ? -1 : ask(found.fd, found.pid, report, err);
    if (found.count > 0)
        close(found.fd);
    buffer_free(&found.pids);
    return result;
}
