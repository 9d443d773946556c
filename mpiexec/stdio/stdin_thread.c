#include "mpiexec/stdio/stdin_thread.h"

#include "base/connection.h"
#include "base/memory.h"
#include "process/descriptors.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    READ_SIZE = 64 << 10,
    BACKGROUND_POLL_MS = 100,
};

/* The thread's own state. It may be blocked for ever, so this outlives the reader; a process has
 * only one stdin. */
static struct {
    int pipe_fd;
    bool was_terminal;
    atomic_int error;
} pump;

struct stdin_thread {
    struct event_base *loop;
    const struct stdin_thread_host *host;
    void *arg;
    struct connection *pipe;
    int64_t credit;
};

static ssize_t read_stdin(char *data, size_t size)
{
    for (;;) {
        ssize_t got = read(STDIN_FILENO, data, size);
        int cause = errno;
        if (got >= 0)
            return got;
        if (cause == EBADF) /* nohup leaves it open for writing only */
            return 0;
        if (cause == EIO && pump.was_terminal && !isatty(STDIN_FILENO)) /* it has hung up */
            return 0;
        if (cause == EAGAIN) {
            poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, -1);
        } else if (cause == EIO && isatty(STDIN_FILENO)) {
            /* With SIGTTIN blocked, this is how a terminal refuses a background process. Nothing
             * tells us when `fg` ends that. */
            poll(NULL, 0, BACKGROUND_POLL_MS);
        } else if (cause != EINTR) {
            pump.error = cause;
            return 0;
        }
    }
}

static void *run_pump(void *unused UNUSED)
{
    char data[READ_SIZE];
    for (ssize_t got; (got = read_stdin(data, sizeof data)) > 0;) {
        ssize_t written = 0;
        for (ssize_t done = 0; done < got && written >= 0; done += written)
            written = write(pump.pipe_fd, data + done, (size_t)(got - done));
        if (written < 0)
            break;
    }
    close(pump.pipe_fd);
    return NULL;
}

static void fail(const struct stdin_thread *stdin_thread, int error)
{
    struct error err;
    errno = error;
    error_from_errno(&err, "cannot read stdin");
    stdin_thread->host->failed(stdin_thread->arg, err.text);
}

static void on_pipe(void *arg)
{
    struct stdin_thread *stdin_thread = arg;
    struct bytes data = connection_input(stdin_thread->pipe);
    if (connection_ended(stdin_thread->pipe) && pump.error)
        fail(stdin_thread, pump.error);
    else if (data.len > 0 || connection_ended(stdin_thread->pipe))
        stdin_thread->host->input(stdin_thread->arg, data);
    connection_consume(stdin_thread->pipe, data.len);
    stdin_thread->credit -= (int64_t)data.len;
    connection_pause(stdin_thread->pipe, stdin_thread->credit <= 0);
}

static void start(struct stdin_thread *stdin_thread)
{
    struct pair pipe;
    struct error err;
    if (pair_open(&pipe, PAIR_FROM_CHILD, &err) < 0) {
        stdin_thread->host->failed(stdin_thread->arg, err.text);
        return;
    }
    pump.pipe_fd = pipe.theirs;
    stdin_thread->pipe =
        connection_create(stdin_thread->loop, pipe.ours, -1, on_pipe, stdin_thread);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, run_pump, NULL);
    if (error)
        fail(stdin_thread, error);
    else
        pthread_detach(thread);
}

struct stdin_thread *stdin_thread_create(struct event_base *loop,
                                         const struct stdin_thread_host *host, void *arg)
{
    struct stdin_thread *stdin_thread = memory_zeroed(1, sizeof *stdin_thread);
    pump.was_terminal = isatty(STDIN_FILENO);
    *stdin_thread = (struct stdin_thread){.loop = loop, .host = host, .arg = arg};
    return stdin_thread;
}

void stdin_thread_destroy(struct stdin_thread *stdin_thread)
{
    if (!stdin_thread)
        return;
    connection_destroy(stdin_thread->pipe);
    free(stdin_thread);
}

void stdin_thread_add_credit(struct stdin_thread *stdin_thread, uint32_t amount)
{
    stdin_thread->credit += amount;
    if (stdin_thread->pipe)
        connection_pause(stdin_thread->pipe, stdin_thread->credit <= 0);
    else
        start(stdin_thread);
}
