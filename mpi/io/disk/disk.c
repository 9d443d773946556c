#include "mpi/io/disk/disk.h"

#include "base/memory.h"
#include "base/retry.h"
#include "base/text.h"
#include "mpi/io/disk/statx.h"
#include "mpi/util/timing.h"
#include "process/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    RESERVE_STEP = 4 << 20
};

#define LIMIT_LIFETIME MILLISECOND

void disk_init(struct disk *disk, const char *name)
{
    *disk = (struct disk){.fd = -1, .name = text_copy(name)};
    file_mapping_init(&disk->mapping);
    pthread_mutex_init(&disk->mutex, NULL);
}

void disk_destroy(struct disk *disk)
{
    if (disk->fd >= 0)
        close(disk->fd);
    file_mapping_destroy(&disk->mapping);
    free(disk->name);
    pthread_mutex_destroy(&disk->mutex);
}

/* Returns 0, or the number of the error. */
static int open_once(struct disk *disk, int flags, mode_t permissions)
{
    struct stat status;
    int fd = RETRY_ON_EINTR(open(disk->name, flags | O_CLOEXEC | O_NOCTTY, permissions));
    disk->fd = descriptors_above_stdio(fd);
    if (disk->fd < 0 || fstat(disk->fd, &status) < 0)
        return errno;
    disk->is_regular = S_ISREG(status.st_mode);
    disk->file_system = disk->is_regular ? file_system_of(disk->fd) : FILE_SYSTEM_OTHER;
    return S_ISDIR(status.st_mode) ? EISDIR : 0;
}

/* On NFS, another node may just have created or deleted the file. */
static bool may_be_outdated(int number)
{
    return number == ENOENT || number == ESTALE;
}

static bool is_still_named(const struct disk *disk)
{
    struct stat opened;
    struct stat named;
    return fstat(disk->fd, &opened) == 0 && stat(disk->name, &named) == 0 &&
           opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

/* An NFS client may also open the file that had the name before, unless it has to create it. */
int disk_open(struct disk *disk, int flags, mode_t permissions, struct fault *fault)
{
    int number = open_once(disk, flags, permissions);
    if (may_be_outdated(number) || (disk->file_system == FILE_SYSTEM_NFS && !(flags & O_EXCL))) {
        file_system_refresh_path(disk->name);
        if (number || !is_still_named(disk)) {
            if (disk->fd >= 0)
                close(disk->fd);
            number = open_once(disk, flags, permissions);
        }
    }
    return number ? fault_from_errno(fault, number, "open", disk->name) : MPI_SUCCESS;
}

int disk_close(struct disk *disk, struct fault *fault)
{
    int fd = disk->fd;
    disk->fd = -1;
    file_mapping_close(&disk->mapping);
    /* Linux has closed it even when it reports EINTR. */
    if (close(fd) < 0 && errno != EINTR)
        return fault_from_errno(fault, errno, "close", disk->name);
    return MPI_SUCCESS;
}

int disk_delete(const char *name, struct fault *fault)
{
    int result = unlink(name);
    if (result < 0 && may_be_outdated(errno)) {
        file_system_refresh_path(name);
        result = unlink(name);
    }
    return result < 0 ? fault_from_errno(fault, errno, "delete", name) : MPI_SUCCESS;
}

int disk_bypass_cache(struct disk *disk, struct fault *fault)
{
    if (disk->file_system == FILE_SYSTEM_NFS && fcntl(disk->fd, F_SETFL, O_DIRECT) < 0)
        return fault_from_errno(fault, errno, "bypass the NFS client's cache of", disk->name);
    return MPI_SUCCESS;
}

void disk_drop_cache(struct disk *disk)
{
    struct statx status;
    if (disk->file_system != FILE_SYSTEM_NFS)
        return;
    statx(disk->fd, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_SIZE, &status);
    posix_fadvise(disk->fd, 0, 0, POSIX_FADV_DONTNEED);
}

int disk_read(struct disk *disk, MPI_Offset position, void *to, size_t length, size_t *got,
              struct fault *fault)
{
    for (*got = 0; *got < length;) {
        ssize_t count = RETRY_ON_EINTR(
            pread(disk->fd, (char *)to + *got, length - *got, position + (off_t)*got));
        if (count < 0)
            return fault_from_errno(fault, errno, "read", disk->name);
        if (count == 0)
            break;
        *got += (size_t)count;
    }
    return MPI_SUCCESS;
}

static uint64_t size_limit(const struct disk *disk)
{
    struct rlimit limit;
    bool has_limit = disk->is_regular && getrlimit(RLIMIT_FSIZE, &limit) == 0;
    return has_limit ? limit.rlim_cur : RLIM_INFINITY;
}

/* To read the limit takes as long as a small write, so a burst of writes near the same place shares
 * one reading. The kernel shortens a write that only crosses the limit. */
static bool may_begin_write(struct disk *disk, uint64_t position, uint64_t end)
{
    int64_t now = timing_now();
    if (end <= disk->checked_end && now < disk->checked_until)
        return true;
    uint64_t limit = size_limit(disk);
    disk->checked_end = MIN(limit, 2 * end);
    disk->checked_until = now + LIMIT_LIFETIME;
    return position < limit;
}

/* After the change, so that a sync in another thread cannot clear the mark too early. */
static void mark_dirty(struct disk *disk)
{
    atomic_store_explicit(&disk->dirty, true, memory_order_release);
}

int disk_write(struct disk *disk, MPI_Offset position, const void *from, size_t length,
               struct fault *fault)
{
    for (size_t done = 0; done < length;) {
        /* A new limit may be what has cut the write short. */
        if (done > 0)
            disk->checked_end = 0;
        if (!may_begin_write(disk, (uint64_t)position + done, (uint64_t)position + length))
            return fault_from_errno(fault, EFBIG, "write to", disk->name);
        ssize_t count = RETRY_ON_EINTR(
            pwrite(disk->fd, (const char *)from + done, length - done, position + (off_t)done));
        if (count <= 0)
            return fault_from_errno(fault, count < 0 ? errno : EIO, "write to", disk->name);
        mark_dirty(disk);
        done += (size_t)count;
    }
    return MPI_SUCCESS;
}

/* A mapping cannot make the file longer, so the last run goes first, in the ordinary way. */
static bool try_mapping(struct disk *disk, const struct file_run *runs, size_t count,
                        const char *from, struct fault *fault)
{
    if (!file_system_may_be_mapped(disk->file_system) ||
        !file_mapping_would_pay(&disk->mapping, runs, count))
        return false;
    const struct file_run *last = &runs[count - 1];
    const char *last_bytes = from;
    for (const struct file_run *run = runs; run < last; run++)
        last_bytes += run->length;
    if (disk_write(disk, last->position, last_bytes, last->length, fault))
        return false;
    bool is_stored = file_mapping_store(&disk->mapping, disk->fd, runs, count - 1, from);
    mark_dirty(disk);
    return is_stored;
}

int disk_write_runs(struct disk *disk, const struct file_run *runs, size_t count, const char *from,
                    struct fault *fault)
{
    if (try_mapping(disk, runs, count, from, fault))
        return MPI_SUCCESS;
    /* If the mapping has failed, ordinary writes find out why. */
    for (size_t i = 0; i < count && !fault->class; i++) {
        disk_write(disk, runs[i].position, from, runs[i].length, fault);
        from += runs[i].length;
    }
    return fault->class;
}

/* Unlike fstat, this also knows the size of a block device. */
int disk_size(struct disk *disk, MPI_Offset *size, struct fault *fault)
{
    *size = lseek(disk->fd, 0, SEEK_END);
    if (*size < 0)
        return fault_from_errno(fault, errno, "find the size of", disk->name);
    return MPI_SUCCESS;
}

/* Gives the present size in *OLD_SIZE. To ask for it also keeps an NFS client from skipping a
 * change to the size that it remembers. */
static int prepare_resize(struct disk *disk, MPI_Offset size, MPI_Offset *old_size,
                          const char *action, struct fault *fault)
{
    if (disk_size(disk, old_size, fault))
        return fault->class;
    if ((uint64_t)size > size_limit(disk) && size > *old_size)
        return fault_from_errno(fault, EFBIG, action, disk->name);
    disk->dirty = true;
    return MPI_SUCCESS;
}

int disk_resize(struct disk *disk, MPI_Offset size, struct fault *fault)
{
    MPI_Offset old_size;
    if (prepare_resize(disk, size, &old_size, "resize", fault))
        return fault->class;
    if (RETRY_ON_EINTR(ftruncate(disk->fd, size)) < 0)
        return fault_from_errno(fault, errno, "resize", disk->name);
    return MPI_SUCCESS;
}

/* posix_fallocate would write a byte to each block, and on NFS wait for the server each time.
 * The old bytes may have holes, so they are written again if we may read them. */
static int reserve_by_writing(struct disk *disk, MPI_Offset old_size, MPI_Offset size,
                              struct fault *fault)
{
    bool is_readable = (fcntl(disk->fd, F_GETFL) & O_ACCMODE) == O_RDWR;
    char *block = memory_resize(NULL, RESERVE_STEP, 1);
    for (MPI_Offset at = is_readable ? 0 : old_size; at < size; at += RESERVE_STEP) {
        size_t length = (size_t)MIN(size - at, RESERVE_STEP);
        size_t got = 0;
        if (at < old_size && disk_read(disk, at, block, length, &got, fault))
            break;
        memset(block + got, 0, length - got);
        if (disk_write(disk, at, block, length, fault))
            break;
    }
    free(block);
    return fault->class;
}

int disk_reserve(struct disk *disk, MPI_Offset size, struct fault *fault)
{
    MPI_Offset old_size;
    if (size == 0 || prepare_resize(disk, size, &old_size, "reserve space for", fault))
        return fault->class;
    if (RETRY_ON_EINTR(fallocate(disk->fd, 0, 0, size)) == 0)
        return MPI_SUCCESS;
    if (errno == EOPNOTSUPP && disk->is_regular)
        return reserve_by_writing(disk, old_size, size, fault);
    return fault_from_errno(fault, errno, "reserve space for", disk->name);
}

int disk_sync(struct disk *disk, struct fault *fault)
{
    if (!atomic_exchange(&disk->dirty, false))
        return MPI_SUCCESS;
    /* EINVAL: it is a device with nothing to sync. */
    if (RETRY_ON_EINTR(fdatasync(disk->fd)) < 0 && errno != EINVAL)
        return fault_from_errno(fault, errno, "sync", disk->name);
    return MPI_SUCCESS;
}

int disk_lock(struct disk *disk, bool exclusive, MPI_Offset first, MPI_Offset end,
              struct fault *fault)
{
    struct flock lock = {
        .l_type = exclusive ? F_WRLCK : F_RDLCK, .l_start = first, .l_len = end - first};
    pthread_mutex_lock(&disk->mutex);
    if (RETRY_ON_EINTR(fcntl(disk->fd, F_OFD_SETLKW, &lock)) == 0)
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

bool disk_is_locked(struct disk *disk, MPI_Offset position)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = position, .l_len = 1};
    return fcntl(disk->fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}
