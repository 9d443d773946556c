#include "mpiexec/diagnosis/inspect_client.h"

#include "base/text.h"
#include "mpiexec/diagnosis/inspect_server.h"
#include "mpiexec/diagnosis/inspection.h"
#include "process/descendants.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* For a job that has only just started to open its inspection socket. */
#define SEARCH_SECONDS 1.0

enum {
    SEARCH_PAUSE_US = 50000,
    ANSWER_SECONDS = INSPECTION_SECONDS_MAX + 10,
    READ_SIZE = 4096,
};

struct finds {
    size_t count;
    struct buffer pids; /* such as "12, 34" */
    int fd;             /* to the first */
    pid_t pid;
};

/* Anybody can choose any name, so only the kernel's word counts. */
static void try_inspect_server(const char *name, struct finds *finds)
{
    pid_t pid;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return;
    if (inspect_server_connect(fd, name) == 0 && inspect_server_leads_to_us(fd, &pid)) {
        buffer_printf(&finds->pids, "%s%d", finds->count ? ", " : "", pid);
        if (finds->count++ == 0) {
            finds->fd = fd;
            finds->pid = pid;
            return;
        }
    }
    close(fd);
}

/* Connections to an inspection socket are listed under its name too, but not with a listener's
 * flags. */
static void search(const char *prefix, struct finds *finds)
{
    FILE *sockets = fopen("/proc/net/unix", "re");
    if (!sockets)
        return;
    for (char line[256]; fgets(line, sizeof line, sockets);) {
        line[strcspn(line, "\n")] = '\0';
        const char *name = strchr(line, '@');
        if (name && text_after(name + 1, prefix) && strstr(line, " 00010000 "))
            try_inspect_server(name + 1, finds);
    }
    fclose(sockets);
}

static int find_job(uint32_t pid, struct finds *finds, struct error *err)
{
    if (pid && kill((pid_t)pid, 0) < 0)
        return error_set(err,
                         errno == EPERM ? "process %u is another user's, and only a job's owner "
                                          "can inspect it"
                                        : "there is no process %u",
                         pid);
    char *prefix = pid ? text_format(INSPECT_SERVER_PREFIX "%u-%u-", geteuid(), pid)
                       : text_format(INSPECT_SERVER_PREFIX "%u-", geteuid());
    double deadline = loop_now() + SEARCH_SECONDS;
    for (search(prefix, finds); !finds->count && loop_now() < deadline; search(prefix, finds))
        usleep(SEARCH_PAUSE_US);
    free(prefix);
    if (finds->count > 1)
        return error_set(err, "you have %zu jobs here; give --inspect one of %s", finds->count,
                         finds->pids.data);
    if (finds->count == 0 && pid)
        return error_set(err, "process %u is not the mpiexec of a job of yours", pid);
    return finds->count ? 0 : error_set(err, "you have no job whose mpiexec runs on this machine");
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

int inspect_client_job(uint32_t pid, struct buffer *report, struct error *err)
{
    struct finds finds = {0};
    int result = find_job(pid, &finds, err) < 0 ? -1 : ask(finds.fd, finds.pid, report, err);
    if (finds.count > 0)
        close(finds.fd);
    buffer_free(&finds.pids);
    return result;
}
