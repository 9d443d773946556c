#include "mpiexec/stdio/output_thread.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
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
static int unread_bytes(const struct output_thread *writer)
{
    int count = 0;
    if (S_ISFIFO(writer->kind) || S_ISSOCK(writer->kind))
        ioctl(writer->fd, S_ISFIFO(writer->kind) ? FIONREAD : TIOCOUTQ, &count);
    return count;
}

/* A write that has to wait is kept small, so that a slow reader does not look like a stalled one.
 */
static size_t write_size(const struct output_thread *writer)
{
    if (!S_ISFIFO(writer->kind))
        return writer->is_terminal ? PIPE_BUF : WRITE_SIZE_MAX;
    /* A pipe counts pages, and they may be only half full. */
    int room = fcntl(writer->fd, F_GETPIPE_SZ) - 2 * (unread_bytes(writer) + PIPE_BUF);
    return (size_t)MAX(PIPE_BUF, MIN(room, WRITE_SIZE_MAX));
}

/* Returns 0 or an errno. */
static int write_all(struct output_thread *writer, struct bytes bytes)
{
    while (bytes.len > 0) {
        size_t size = bytes.len > PIPE_BUF ? write_size(writer) : bytes.len;
        ssize_t written = write(writer->fd, bytes.data, MIN(bytes.len, size));
        if (written >= 0) {
            bytes = bytes_after(bytes, (size_t)written);
            writer->writes++;
        } else if (errno == EAGAIN) { /* the caller left it non-blocking */
            poll(&(struct pollfd){.fd = writer->fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

static void *run_thread(void *arg)
{
    struct output_thread *writer = arg;
    struct buffer batch = {0};
    pthread_mutex_lock(&writer->lock);
    while (!writer->stopping) {
        if (writer->pending.len == 0) {
            pthread_cond_wait(&writer->work, &writer->lock);
            continue;
        }
        struct buffer spare = batch;
        batch = writer->pending;
        writer->pending = spare;
        pthread_mutex_unlock(&writer->lock);

        int error = write_all(writer, buffer_bytes(&batch));

        pthread_mutex_lock(&writer->lock);
        writer->finished += batch.len;
        if (error)
            writer->error = error;
        buffer_resize(&batch, 0);
        eventfd_write(writer->wake_fd, 1);
    }
    pthread_mutex_unlock(&writer->lock);
    buffer_free(&batch);
    return NULL;
}

static void on_woken(void *arg)
{
    struct output_thread *writer = arg;
    eventfd_read(writer->wake_fd, &(eventfd_t){0});
    pthread_mutex_lock(&writer->lock);
    writer->backlog -= writer->finished;
    writer->finished = 0;
    int error = writer->error;
    writer->error = 0;
    pthread_mutex_unlock(&writer->lock);
    writer->callback(writer->arg, error);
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
    struct output_thread *writer = memory_zeroed(1, sizeof *writer);
    struct stat file;
    writer->kind = fstat(fd, &file) == 0 ? file.st_mode : 0;
    writer->is_terminal = S_ISCHR(writer->kind) && isatty(fd);
    writer->must_wait = !S_ISFIFO(writer->kind) && !S_ISSOCK(writer->kind);
    writer->fd = fd;
    writer->callback = callback;
    writer->arg = arg;
    writer->wake_fd = wake_fd;
    writer->woken = loop_watch(loop, wake_fd, on_woken, writer);
    pthread_mutex_init(&writer->lock, NULL);
    pthread_cond_init(&writer->work, NULL);
    return writer;
}

void output_thread_destroy(struct output_thread *writer)
{
    if (!writer)
        return;
    loop_forget(&writer->woken);
    if (writer->backlog > 0)
        return;
    if (writer->started) {
        pthread_mutex_lock(&writer->lock);
        writer->stopping = true;
        pthread_mutex_unlock(&writer->lock);
        pthread_cond_signal(&writer->work);
        pthread_join(writer->thread, NULL);
    }
    close(writer->wake_fd);
    buffer_free(&writer->pending);
    free(writer);
}

void output_thread_enlarge_pipe(struct output_thread *writer)
{
    if (!writer->enlarged && fcntl(writer->fd, F_GETPIPE_SZ) < BUSY_PIPE_SIZE)
        fcntl(writer->fd, F_SETPIPE_SZ, BUSY_PIPE_SIZE);
    writer->enlarged = true;
}

/* Newer kernels can write to a pipe or a socket without waiting, whatever its flags. That spares
 * a copy and a hand-over to the thread. Returns what is left. */
static struct bytes write_without_waiting(struct output_thread *writer, struct bytes bytes)
{
    if (writer->backlog > 0 || writer->must_wait)
        return bytes;
    if (bytes.len >= WRITE_SIZE_MAX)
        output_thread_enlarge_pipe(writer);
    struct iovec vector = {(void *)bytes.data, bytes.len};
    /* musl has no wrapper before 1.2.5. */
    ssize_t written = syscall(SYS_pwritev2, writer->fd, &vector, 1L, -1L, -1L, RWF_NOWAIT);
    writer->must_wait = written < 0 && errno != EAGAIN;
    return written < 0 ? bytes : bytes_after(bytes, (size_t)written);
}

void output_thread_write(struct output_thread *writer, struct bytes bytes)
{
    bytes = write_without_waiting(writer, bytes);
    if (bytes.len == 0)
        return;
    writer->backlog += bytes.len;
    if (!writer->started)
        writer->started = pthread_create(&writer->thread, NULL, run_thread, writer) == 0;
    if (!writer->started) {
        /* At the limit on processes. Blocking is better than losing the message that says so. */
        int error = write_all(writer, bytes);
        writer->error = error ? error : writer->error;
        writer->finished += bytes.len;
        eventfd_write(writer->wake_fd, 1);
        return;
    }
    pthread_mutex_lock(&writer->lock);
    buffer_append(&writer->pending, bytes);
    pthread_mutex_unlock(&writer->lock);
    pthread_cond_signal(&writer->work);
}

size_t output_thread_backlog(const struct output_thread *writer)
{
    return writer->backlog;
}

bool output_thread_has_moved(struct output_thread *writer)
{
    size_t writes = writer->writes;
    int unread = unread_bytes(writer);
    bool has_moved = writes != writer->writes_seen || unread != writer->unread_seen;
    writer->writes_seen = writes;
    writer->unread_seen = unread;
    return has_moved;
}
