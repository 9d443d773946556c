#include "mpi/io/disk/file_mapping.h"

#include "base/text.h"
#include "process/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAPPED_SIZE = 8 * FILE_MAPPING_SPAN_MAX, /* its pages count as the rank's memory */
    RUNS_TO_MAP = 16,                        /* whose system calls take as long as to map */
    RUNS_TO_STORE = 4,                       /* likewise, once it is mapped */
};

void file_mapping_init(struct file_mapping *mapping)
{
    *mapping = (struct file_mapping){.readable_fd = -1};
    pthread_mutex_init(&mapping->mutex, NULL);
}

static void unmap(struct file_mapping *mapping)
{
    if (mapping->base)
        munmap(mapping->base, MAPPED_SIZE);
    mapping->base = NULL;
}

void file_mapping_close(struct file_mapping *mapping)
{
    unmap(mapping);
    if (mapping->readable_fd >= 0)
        close(mapping->readable_fd);
    mapping->readable_fd = -1;
}

void file_mapping_destroy(struct file_mapping *mapping)
{
    file_mapping_close(mapping);
    pthread_mutex_destroy(&mapping->mutex);
}

/* mmap needs a descriptor that can read too. */
static int mappable_fd(struct file_mapping *mapping, int fd)
{
    if ((fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDWR)
        return fd;
    if (mapping->readable_fd < 0) {
        char *path = text_format("/proc/self/fd/%d", fd);
        mapping->readable_fd = descriptors_above_stdio(open(path, O_RDWR | O_CLOEXEC));
        free(path);
    }
    return mapping->readable_fd;
}

static off_t position_for(const struct file_run *runs)
{
    return runs[0].position - runs[0].position % FILE_MAPPING_SPAN_MAX;
}

static bool would_cover(off_t position, const struct file_run *runs, size_t count)
{
    off_t end = runs[count - 1].position + (off_t)runs[count - 1].length;
    return runs[0].position >= position && end - position <= MAPPED_SIZE;
}

bool file_mapping_would_pay(struct file_mapping *mapping, const struct file_run *runs, size_t count)
{
    if (count < RUNS_TO_STORE)
        return false;
    pthread_mutex_lock(&mapping->mutex);
    if (!would_cover(mapping->wanted_position, runs, count)) {
        mapping->wanted_position = position_for(runs);
        mapping->wanted_runs = 0;
    }
    mapping->wanted_runs += count;
    bool pays = !mapping->is_refused && mapping->wanted_runs >= RUNS_TO_MAP;
    pthread_mutex_unlock(&mapping->mutex);
    return pays;
}

static bool cover(struct file_mapping *mapping, int fd, const struct file_run *runs, size_t count)
{
    if (mapping->base && would_cover(mapping->position, runs, count))
        return true;
    unmap(mapping);
    mapping->position = position_for(runs);
    char *base = mmap(NULL, MAPPED_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
                      mappable_fd(mapping, fd), mapping->position);
    mapping->is_refused = base == MAP_FAILED;
    if (!mapping->is_refused)
        mapping->base = base;
    return !mapping->is_refused;
}

static bool copy_to_runs(struct file_mapping *mapping, const struct file_run *runs, size_t count,
                         const void *from)
{
    struct iovec targets[IOV_MAX];
    struct iovec source = {(void *)from, 0};
    for (size_t i = 0; i < count; i++) {
        targets[i].iov_base = mapping->base + (runs[i].position - mapping->position);
        targets[i].iov_len = runs[i].length;
        source.iov_len += runs[i].length;
    }
    ssize_t copied = process_vm_readv(getpid(), targets, count, &source, 1, 0);
    mapping->is_refused = copied < 0 && errno != EFAULT;
    return copied == (ssize_t)source.iov_len;
}

bool file_mapping_store(struct file_mapping *mapping, int fd, const struct file_run *runs,
                        size_t count, const void *from)
{
    pthread_mutex_lock(&mapping->mutex);
    bool is_stored = cover(mapping, fd, runs, count) && copy_to_runs(mapping, runs, count, from);
    pthread_mutex_unlock(&mapping->mutex);
    return is_stored;
}
