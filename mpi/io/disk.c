#include "mpi/io/disk.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

void disk_init(struct disk *disk, const char *name)
{
    *disk = (struct disk){.fd = -1, .name = text_copy(name), .size_limit = RLIM_INFINITY};
    pthread_mutex_init(&disk->mutex, NULL);
}

void disk_destroy(struct disk *disk)
{
    if (disk->fd >= 0)
        close(disk->fd);
    free(disk->name);
    pthread_mutex_destroy(&disk->mutex);
}

int disk_open(struct disk *disk, int flags, mode_t permissions, struct fault *fault)
{
    struct stat status;
    disk->fd = (int)TEMP_FAILURE_RETRY(open(disk->name, flags | O_CLOEXEC | O_NOCTTY, permissions));
    if (disk->fd < 0 || fstat(disk->fd, &status) < 0)
        return fault_from_errno(fault, errno, "open", disk->name);
    if (S_ISDIR(status.st_mode))
        return fault_from_errno(fault, EISDIR, "open", disk->name);
    disk->is_regular = S_ISREG(status.st_mode);
    return MPI_SUCCESS;
}

int disk_close(struct disk *disk, struct fault *fault)
{
    int fd = disk->fd;
    disk->fd = -1;
    /* Linux has closed it even when it reports EINTR. */
    if (close(fd) < 0 && errno != EINTR)
        return fault_from_errno(fault, errno, "close", disk->name);
    return MPI_SUCCESS;
}

int disk_read(struct disk *disk, MPI_Offset place, void *to, size_t length, size_t *got,
              struct fault *fault)
{
    for (*got = 0; *got < length;) {
        ssize_t count = TEMP_FAILURE_RETRY(
            pread(disk->fd, (char *)to + *got, length - *got, place + (off_t)*got));
        if (count < 0)
            return fault_from_errno(fault, errno, "read", disk->name);
        if (count == 0)
            break;
        *got += (size_t)count;
    }
    return MPI_SUCCESS;
}

void disk_learn_limit(struct disk *disk)
{
    struct rlimit limit;
    if (disk->is_regular && getrlimit(RLIMIT_FSIZE, &limit) == 0)
        disk->size_limit = limit.rlim_cur;
}

int disk_write(struct disk *disk, MPI_Offset place, const void *from, size_t length,
               struct fault *fault)
{
    for (size_t done = 0; done < length;) {
        /* The kernel shortens a write that only crosses the limit. */
        if ((uint64_t)place + done >= disk->size_limit)
            return fault_from_errno(fault, EFBIG, "write to", disk->name);
        ssize_t count = TEMP_FAILURE_RETRY(
            pwrite(disk->fd, (const char *)from + done, length - done, place + (off_t)done));
        if (count <= 0)
            return fault_from_errno(fault, count < 0 ? errno : EIO, "write to", disk->name);
        disk->dirty = true;
        done += (size_t)count;
    }
    return MPI_SUCCESS;
}

/* Unlike fstat, this also knows the size of a block device. */
int disk_size(struct disk *disk, MPI_Offset *size, struct fault *fault)
{
    *size = lseek(disk->fd, 0, SEEK_END);
    if (*size < 0)
        return fault_from_errno(fault, errno, "find the size of", disk->name);
    return MPI_SUCCESS;
}

static bool would_outgrow_limit(struct disk *disk, MPI_Offset size)
{
    disk_learn_limit(disk);
    return (uint64_t)size > disk->size_limit && size > lseek(disk->fd, 0, SEEK_END);
}

int disk_resize(struct disk *disk, MPI_Offset size, struct fault *fault)
{
    if (would_outgrow_limit(disk, size))
        return fault_from_errno(fault, EFBIG, "resize", disk->name);
    if (TEMP_FAILURE_RETRY(ftruncate(disk->fd, size)) < 0)
        return fault_from_errno(fault, errno, "resize", disk->name);
    disk->dirty = true;
    return MPI_SUCCESS;
}

int disk_reserve(struct disk *disk, MPI_Offset size, struct fault *fault)
{
    if (size == 0)
        return MPI_SUCCESS;
    int number = would_outgrow_limit(disk, size) ? EFBIG : EINTR;
    while (number == EINTR)
        number = posix_fallocate(disk->fd, 0, size);
    if (number)
        return fault_from_errno(fault, number, "reserve space for", disk->name);
    disk->dirty = true;
    return MPI_SUCCESS;
}

int disk_sync(struct disk *disk, struct fault *fault)
{
    if (!atomic_exchange(&disk->dirty, false))
        return MPI_SUCCESS;
    /* EINVAL: it is a device with nothing to sync. */
    if (TEMP_FAILURE_RETRY(fdatasync(disk->fd)) < 0 && errno != EINVAL)
        return fault_from_errno(fault, errno, "sync", disk->name);
    return MPI_SUCCESS;
}

/* An NFS client checks its cache whenever it gets a lock. Nobody wants the last possible byte. */
void disk_revalidate(struct disk *disk)
{
    struct flock lock = {.l_type = F_RDLCK, .l_start = INT64_MAX - 1, .l_len = 1};
    if (fcntl(disk->fd, F_OFD_SETLK, &lock) < 0)
        return;
    lock.l_type = F_UNLCK;
    fcntl(disk->fd, F_OFD_SETLK, &lock);
}

int disk_lock(struct disk *disk, bool exclusive, MPI_Offset first, MPI_Offset end,
              struct fault *fault)
{
    struct flock lock = {
        .l_type = exclusive ? F_WRLCK : F_RDLCK, .l_start = first, .l_len = end - first};
    pthread_mutex_lock(&disk->mutex);
    if (TEMP_FAILURE_RETRY(fcntl(disk->fd, F_OFD_SETLKW, &lock)) == 0)
        return MPI_SUCCESS;
    int number = errno;
    pthread_mutex_unlock(&disk->mutex);
    return fault_from_errno(fault, number, "lock, as atomic mode must,", disk->name);
}

void disk_unlock(struct disk *disk)
{
    struct flock everything = {.l_type = F_UNLCK};
    fcntl(disk->fd, F_OFD_SETLK, &everything);
    pthread_mutex_unlock(&disk->mutex);
}
