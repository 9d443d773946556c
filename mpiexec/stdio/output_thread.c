#include "mpiexec/stdio/output_thread.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    WRITE_SIZE_MAX = 64 << 10,
    BUSY_PIPE_SIZE = 1 << 20, /* with this much, we and the reader seldom wait for each other */
};

struct output_thread {
    int fd;
    mode_t kind; /* of file */
    bool is_terminal;
    output_thread_callback *callback;
    void *arg;
    size_t backlog;
    int wake_fd;
    struct event *woken;
    pthread_t thread;
    bool started;
    bool must_wait; /* only the thread can write */
    bool enlarged;
    atomic_size_t writes;
    size_t writes_seen; /* by output_thread_has_moved */
    int unread_seen;

    pthread_mutex_t lock; /* over all that follows */
    pthread_cond_t work;
    struct buffer pending;
    size_t finished; /* bytes written or lost that the loop has not heard of */
    int error;
    bool stopping;
};

/* What the kernel holds for the reader, as far as it tells. */
static int unread_bytes(const struct output_thread *output_thread)
{
    int count = 0;
    if (S_ISFIFO(output_thread->kind) || S_ISSOCK(output_thread->kind))
        ioctl(output_thread->fd, S_ISFIFO(output_thread->kind) ? FIONREAD : TIOCOUTQ, &count);
    return count;
}

/* A write that has to wait is kept small, so that a slow reader does not look like a stalled one.
 */
static size_t write_size(const struct output_thread *output_thread)
{
    if (!S_ISFIFO(output_thread->kind))
        return output_thread->is_terminal ? PIPE_BUF : WRITE_SIZE_MAX;
    int room = fcntl(output_thread->fd, F_GETPIPE_SZ) - unread_bytes(output_thread);
    return (size_t)MAX(PIPE_BUF, MIN(room, WRITE_SIZE_MAX));
}

/* Returns 0 or an errno. */
static int write_all(struct output_thread *output_thread, struct bytes bytes)
{
    while (bytes.len > 0) {
        size_t size = bytes.len > PIPE_BUF ? write_size(output_thread) : bytes.len;
        ssize_t written = write(output_thread->fd, bytes.data, MIN(bytes.len, size));
        if (written >= 0) {
            bytes = bytes_after(bytes, (size_t)written);
            output_thread->writes++;
        } else if (errno == EAGAIN) { /* the caller left it non-blocking */
            poll(&(struct pollfd){.fd = output_thread->fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

static void *run_thread(void *arg)
{
    struct output_thread *output_thread = arg;
    struct buffer batch = {0};
    pthread_mutex_lock(&output_thread->lock);
    while (!output_thread->stopping) {
        if (output_thread->pending.len == 0) {
            pthread_cond_wait(&output_thread->work, &output_thread->lock);
            continue;
        }
        struct buffer spare = batch;
        batch = output_thread->pending;
        output_thread->pending = spare;
        pthread_mutex_unlock(&output_thread->lock);

        int error = write_all(output_thread, buffer_bytes(&batch));

        pthread_mutex_lock(&output_thread->lock);
        output_thread->finished += batch.len;
        if (error)
            output_thread->error = error;
        buffer_resize(&batch, 0);
        eventfd_write(output_thread->wake_fd, 1);
    }
    pthread_mutex_unlock(&output_thread->lock);
    buffer_free(&batch);
    return NULL;
}

static void on_woken(void *arg)
{
    struct output_thread *output_thread = arg;
    eventfd_read(output_thread->wake_fd, &(eventfd_t){0});
    pthread_mutex_lock(&output_thread->lock);
    output_thread->backlog -= output_thread->finished;
    output_thread->finished = 0;
    int error = output_thread->error;
    output_thread->error = 0;
    pthread_mutex_unlock(&output_thread->lock);
    output_thread->callback(output_thread->arg, error);
}

struct output_thread *output_thread_create(struct event_base *loop, int fd,
                                           output_thread_callback *callback, void *arg,
                                           struct error *err)
{
    int wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (wake_fd < 0) {
        error_from_errno(err, "cannot create an eventfd");
        return NULL;
    }
    struct output_thread *output_thread = memory_zeroed(1, sizeof *output_thread);
    struct stat file;
    output_thread->kind = fstat(fd, &file) == 0 ? file.st_mode : 0;
    output_thread->is_terminal = S_ISCHR(output_thread->kind) && isatty(fd);
    output_thread->must_wait = !S_ISFIFO(output_thread->kind) && !S_ISSOCK(output_thread->kind);
    output_thread->fd = fd;
    output_thread->callback = callback;
    output_thread->arg = arg;
    output_thread->wake_fd = wake_fd;
    output_thread->woken = loop_watch(loop, wake_fd, on_woken, output_thread);
    pthread_mutex_init(&output_thread->lock, NULL);
    pthread_cond_init(&output_thread->work, NULL);
    return output_thread;
}

void output_thread_destroy(struct output_thread *output_thread)
{
    if (!output_thread)
        return;
    loop_forget(&output_thread->woken);
    if (output_thread->backlog > 0)
        return;
    if (output_thread->started) {
        pthread_mutex_lock(&output_thread->lock);
        output_thread->stopping = true;
        pthread_mutex_unlock(&output_thread->lock);
        pthread_cond_signal(&output_thread->work);
        pthread_join(output_thread->thread, NULL);
    }
    close(output_thread->wake_fd);
    buffer_free(&output_thread->pending);
    free(output_thread);
}

void output_thread_enlarge_pipe(struct output_thread *output_thread)
{
    if (!output_thread->enlarged && fcntl(output_thread->fd, F_GETPIPE_SZ) < BUSY_PIPE_SIZE)
        fcntl(output_thread->fd, F_SETPIPE_SZ, BUSY_PIPE_SIZE);
    output_thread->enlarged = true;
}

/* Newer kernels can write to a pipe or a socket without waiting, whatever its flags. That spares
 * a copy and a hand-over to the thread. Returns what is left. */
static struct bytes write_without_waiting(struct output_thread *output_thread, struct bytes bytes)
{
    if (output_thread->backlog > 0 || output_thread->must_wait)
        return bytes;
    if (bytes.len >= WRITE_SIZE_MAX)
        output_thread_enlarge_pipe(output_thread);
    struct iovec vector = {(void *)bytes.data, bytes.len};
    ssize_t written = pwritev2(output_thread->fd, &vector, 1, -1, RWF_NOWAIT);
    output_thread->must_wait = written < 0 && errno != EAGAIN;
    return written < 0 ? bytes : bytes_after(bytes, (size_t)written);
}

void output_thread_write(struct output_thread *output_thread, struct bytes bytes)
{
    bytes = write_without_waiting(output_thread, bytes);
    if (bytes.len == 0)
        return;
    output_thread->backlog += bytes.len;
    if (!output_thread->started)
        output_thread->started =
            pthread_create(&output_thread->thread, NULL, run_thread, output_thread) == 0;
    if (!output_thread->started) {
        /* At the limit on processes. Blocking is better than losing the message that says so. */
        int error = write_all(output_thread, bytes);
        output_thread->error = error ? error : output_thread->error;
        output_thread->finished += bytes.len;
        eventfd_write(output_thread->wake_fd, 1);
        return;
    }
    pthread_mutex_lock(&output_thread->lock);
    buffer_append(&output_thread->pending, bytes);
    pthread_mutex_unlock(&output_thread->lock);
    pthread_cond_signal(&output_thread->work);
}

size_t output_thread_backlog(const struct output_thread *output_thread)
{
    return output_thread->backlog;
}

bool output_thread_has_moved(struct output_thread *output_thread)
{
    size_t writes = output_thread->writes;
    int unread = unread_bytes(output_thread);
    bool has_moved = writes != output_thread->writes_seen || unread != output_thread->unread_seen;
    output_thread->writes_seen = writes;
    output_thread->unread_seen = unread;
    return has_moved;
}
