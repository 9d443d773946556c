/* disk: one rank's descriptor of a file, and the system calls on it. Each function does all that
 * it is asked to, however many calls that takes, or returns the class that it has put in FAULT. */
#pragma once

#include "mpi/io/disk/fault.h"
#include "mpi/io/disk/file_mapping.h"
#include "mpi/io/disk/file_system.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

struct disk {
    int fd; /* -1 unless it is open */
    char *name;
    bool is_regular;
    enum file_system file_system; /* of a regular file */
    atomic_bool dirty;            /* changed since the last sync */
    pthread_mutex_t mutex; /* held with a range, since our threads share one owner of locks */
    struct file_mapping mapping;

    /* The limit on a file's size need not be read again for a write that ends by this position and
     * comes before this time. */
    _Atomic uint64_t checked_end;
    _Atomic int64_t checked_until;
};

void disk_init(struct disk *disk, const char *name);
void disk_destroy(struct disk *disk);

int disk_open(struct disk *disk, int flags, mode_t permissions, struct fault *fault);
int disk_close(struct disk *disk, struct fault *fault);
int disk_delete(const char *name, struct fault *fault);

/* An NFS client's cache keeps our writes from other nodes and theirs from us, and widens a write to
 * whole pages, over their bytes. From here on, every access and every size asks the server. That
 * needs no locks, and on NFS no alignment. Does nothing on other file systems. */
int disk_bypass_cache(struct disk *disk, struct fault *fault);

/* Opening a file does not make an NFS client drop its old bytes, if the node has it open for
 * writing too. This does. */
void disk_drop_cache(struct disk *disk);

/* *GOT is less than LENGTH at the end of the file. */
int disk_read(struct disk *disk, MPI_Offset position, void *to, size_t length, size_t *got,
              struct fault *fault);

/* Past the limit on a file's size this fails, where the kernel would end the process with SIGXFSZ.
 */
int disk_write(struct disk *disk, MPI_Offset position, const void *from, size_t length,
               struct fault *fault);

/* Writes the bytes at FROM to RUNS that are as file_mapping_store needs them, and leaves the gaps
 * alone. They may lie beyond the file's end. */
int disk_write_runs(struct disk *disk, const struct file_run *runs, size_t count, const char *from,
                    struct fault *fault);

int disk_size(struct disk *disk, MPI_Offset *size, struct fault *fault);
int disk_resize(struct disk *disk, MPI_Offset size, struct fault *fault);
int disk_reserve(struct disk *disk, MPI_Offset size, struct fault *fault);
int disk_sync(struct disk *disk, struct fault *fault);

/* Waits for the bytes from FIRST to END. After success the same thread must unlock. */
int disk_lock(struct disk *disk, bool exclusive, MPI_Offset first, MPI_Offset end,
              struct fault *fault);
void disk_unlock(struct disk *disk);

/* Whether we can see that somebody else has locked that byte. */
bool disk_is_locked(struct disk *disk, MPI_Offset position);
