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

/* The thread's own state. It may be blocked for ever, so this outlives struct stdin_thread; a
 * process has only one stdin. */
static struct {
    int pipe_fd;
    bool was_terminal;
    atomic_int error;
} pump;

struct stdin_thread {
    struct event_base *loop;
    stdin_thread_callback *callback;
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
        bool is_terminal_error = cause == EIO && pump.was_terminal;
        if (is_terminal_error && !isatty(STDIN_FILENO)) /* it has hung up */
            return 0;
        if (cause == EAGAIN) {
            poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, -1);
        } else if (is_terminal_error) {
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

static void fail(const struct stdin_thread *input, int error)
{
    struct error err;
    errno = error;
    error_from_errno(&err, "cannot read stdin");
    input->callback(input->arg, bytes_of(""), err.text);
}

static void on_pipe(void *arg)
{
    struct stdin_thread *input = arg;
    struct bytes data = connection_input(input->pipe);
    if (connection_ended(input->pipe) && pump.error)
        fail(input, pump.error);
    else if (data.len > 0 || connection_ended(input->pipe))
        input->callback(input->arg, data, NULL);
    connection_consume(input->pipe, data.len);
    input->credit -= (int64_t)data.len;
    connection_pause(input->pipe, input->credit <= 0);
}

static void start(struct stdin_thread *input)
{
    struct pair pipe;
    struct error err;
    if (pair_open(&pipe, PAIR_FROM_CHILD, &err) < 0) {
        input->callback(input->arg, bytes_of(""), err.text);
        return;
    }
    pump.pipe_fd = pipe.theirs;
    input->pipe = connection_create(input->loop, pipe.ours, -1, on_pipe, input);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, run_pump, NULL);
    if (error)
        fail(input, error);
    else
        pthread_detach(thread);
}

struct stdin_thread *stdin_thread_create(struct event_base *loop, stdin_thread_callback *callback,
                                         void *arg)
{
    struct stdin_thread *input = memory_zeroed(1, sizeof *input);
    pump.was_terminal = isatty(STDIN_FILENO);
    *input = (struct stdin_thread){.loop = loop, .callback = callback, .arg = arg};
    return input;
}

void stdin_thread_destroy(struct stdin_thread *input)
{
    if (!input)
        return;
    connection_destroy(input->pipe);
    free(input);
}

void stdin_thread_add_credit(struct stdin_thread *input, uint32_t amount)
{
    input->credit += amount;
    if (input->pipe)
        connection_pause(input->pipe, input->credit <= 0);
    else
        start(input);
}
