/* file_mapping: stores bytes in a local file through a mapping of a part of it, which stays for the
 * next call. That takes no system call for each run, and still leaves the gaps between runs alone.
 * The kernel does the copying, so a full disk or a shrunken file is a failure and not SIGBUS. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <sys/types.h>
#include <sys/uio.h>

enum {
    FILE_MAPPING_SPAN_MAX = 2 << 20
};

struct file_mapping {
    pthread_mutex_t mutex;
    char *base; /* NULL while nothing is mapped */
    off_t position;
    int readable_fd; /* our own, for a file that is open only for writing; or -1 */
    bool is_refused; /* by the file system, or by a filter of system calls */

    /* Where a mapping would have served the latest runs, and how many those are. */
    off_t wanted_position;
    size_t wanted_runs;
};

struct file_run {
    off_t position;
    size_t length;
};

void file_mapping_init(struct file_mapping *mapping);
void file_mapping_close(struct file_mapping *mapping);
void file_mapping_destroy(struct file_mapping *mapping);

/* Whether to store these RUNS. It counts them, since to map takes as long as many small writes. */
bool file_mapping_would_pay(struct file_mapping *mapping, const struct file_run *runs,
                            size_t count);

/* Copies the bytes at FROM to at most IOV_MAX ascending RUNS, which must lie inside the file and
 * within FILE_MAPPING_SPAN_MAX. If this fails, any of them may have been stored. */
bool file_mapping_store(struct file_mapping *mapping, int fd, const struct file_run *runs,
                        size_t count, const void *from);
