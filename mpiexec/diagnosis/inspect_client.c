#include "mpiexec/diagnosis/inspect_client.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/user_socket.h"
#include "mpiexec/diagnosis/inspect_server.h"
#include "mpiexec/diagnosis/inspection.h"
#include "mpiexec/diagnosis/slurm_job.h"
#include "mpiexec/lease/pool_link.h"
#include "process/descendants.h"
#include "process/procfs.h"
#include "process/program.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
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

struct found_job {
    int fd;
    pid_t pid;
};

struct found_jobs {
    uint32_t slurm_job; /* in which they must run, or 0 */
    struct found_job *items;
    size_t count;
};

static bool runs_in(pid_t pid, uint32_t slurm_job)
{
    char *wanted = text_format("SLURM_JOB_ID=%u", slurm_job);
    struct buffer env = procfs_read("/proc/%d/environ", pid);
    bool found = false;
    for (struct bytes rest = buffer_bytes(&env); rest.len > 0 && !found;)
        found = bytes_equal(bytes_split(&rest, '\0'), bytes_of(wanted));
    buffer_free(&env);
    free(wanted);
    return found;
}

static void try_socket(const char *name, struct found_jobs *found)
{
    pid_t pid;
    int fd = user_socket_connect(name, false, &pid);
    if (fd < 0)
        return;
    if (found->slurm_job && !runs_in(pid, found->slurm_job)) {
        close(fd);
        return;
    }
    found->items = memory_grow(found->items, found->count, sizeof *found->items);
    found->items[found->count++] = (struct found_job){fd, pid};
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

/* An id is a process's before it is a Slurm job's, unless we are in that job ourselves. */
static void search_by_id(uint32_t id, struct found_jobs *found)
{
    bool is_own = id && id == slurm_job_own();
    found->slurm_job = is_own ? id : 0;
    search_pools_and_jobs(is_own ? 0 : id, found);
    if (!id || found->count > 0)
        return;
    found->slurm_job = is_own ? 0 : id;
    search_pools_and_jobs(is_own ? id : 0, found);
}

/* Where the script of a running job of ours is. Empty if Slurm knows no such job. */
static void find_batch_host(uint32_t slurm_job, struct buffer *host)
{
    struct starter starter = {0};
    struct buffer answer = {0};
    struct error ignored;
    int fd = starter_init(&starter, &ignored) < 0 ? -1 : slurm_job_ask(&starter, slurm_job, "%B");
    if (fd >= 0) {
        fcntl(fd, F_SETFL, 0);
        buffer_read_all(&answer, fd);
        close(fd);
    }
    buffer_append(host, slurm_job_read(buffer_bytes(&answer), slurm_job));
    buffer_free(&answer);
    starter_free(&starter);
}

/* Returns only if srun cannot be run. */
static int inspect_through_srun(uint32_t slurm_job, char *host, struct error *err)
{
    char *self = program_own_path(err);
    if (!self)
        return -1;
    char id[16];
    snprintf(id, sizeof id, "%u", slurm_job);
    execlp("srun", "srun", "--jobid", id, "--overlap", "--nodes=1", "--ntasks=1", "--nodelist",
           host, "--mpi=none", "--input=none", "--chdir=/", "--export=ALL", "--quiet", self,
           "--inspect", id, (char *)NULL);
    error_from_errno(err, "cannot run srun to reach job %u on %s", slurm_job, host);
    free(self);
    return -1;
}

static int look_elsewhere(uint32_t id, struct error *err)
{
    if (!id)
        return error_set(err, "you have no job whose mpiexec runs on this machine");
    if (id == slurm_job_own() && getenv("SLURM_STEP_ID"))
        return error_set(err, "no mpiexec of Slurm job %u runs on this node", id);
    struct buffer host = {0};
    find_batch_host(id, &host);
    if (host.len > 0)
        inspect_through_srun(id, host.data, err);
    else if (kill((pid_t)id, 0) == 0)
        error_set(err, "process %u is not the mpiexec of a job of yours", id);
    else if (errno == EPERM)
        error_set(err, "process %u is another user's, and only a job's owner can inspect it", id);
    else
        error_set(err, "there is no process %u, and no running Slurm job of yours with that id",
                  id);
    buffer_free(&host);
    return -1;
}

static int find_jobs(uint32_t id, struct found_jobs *found, struct error *err)
{
    double deadline = loop_now() + SEARCH_SECONDS;
    search_by_id(id, found);
    while (!found->count && loop_now() < deadline) {
        usleep(SEARCH_PAUSE_US);
        search_by_id(id, found);
    }
    if (found->count == 0)
        return look_elsewhere(id, err);
    if (found->count == 1 || found->slurm_job)
        return 0;
    struct buffer pids = {0};
    for (size_t i = 0; i < found->count; i++)
        buffer_printf(&pids, "%s%d", i ? ", " : "", found->items[i].pid);
    error_set(err, "you have %zu jobs here; give --inspect one of %s", found->count, pids.data);
    buffer_free(&pids);
    return -1;
}

static int ask(int fd, pid_t pid, struct buffer *report, struct error *err)
{
    struct process_status facts;
    if (descendants_read_status(pid, &facts) && facts.is_stopped)
        return error_set(err, "job %d is suspended; continue it first", pid);
    size_t before = report->len;
    send(fd, "?", 1, MSG_NOSIGNAL);
    for (;;) {
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, ANSWER_SECONDS * 1000) == 0)
            return error_set(err, "job %d does not answer", pid);
        ssize_t got = read(fd, buffer_reserve(report, READ_SIZE), READ_SIZE);
        buffer_resize(report, report->len + (got > 0 ? (size_t)got : 0));
        if (got == 0 || (got < 0 && errno != EAGAIN))
            return report->len > before
                       ? 0
                       : error_set(err, "job %d is ending, and gave no report", pid);
    }
}

int inspect_client_ask(uint32_t id, struct buffer *report, struct error *err)
{
    struct found_jobs found = {0};
    int result = find_jobs(id, &found, err);
    for (size_t i = 0; i < found.count; i++) {
        if (result == 0)
            result = ask(found.items[i].fd, found.items[i].pid, report, err);
        close(found.items[i].fd);
    }
    free(found.items);
    return result;
}
