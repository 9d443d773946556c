/* procfs: reads the files and folders of /proc and /sys. */
#pragma once

#include "base/buffer.h"

#include <stdint.h>

/* The whole file at the path that FORMAT gives, for the caller to free. It is empty if it cannot be
 * read, as when its process has gone. */
struct buffer procfs_read(const char *format, ...) PRINTF_LIKE(1);

/* The rest of the first line that starts with LABEL, without leading blanks; or nothing. */
struct bytes procfs_field(const struct buffer *file, const char *label);

/* The number that such a field starts with, or 0. */
uint64_t procfs_number(const struct buffer *file, const char *label, int base);

/* For a folder of processes, threads or descriptors: the numbers that WANTED accepts, or all if it
 * is NULL. The caller frees them. A folder that cannot be read has none. */
int *procfs_list(const char *folder, bool (*wanted)(int number, void *arg), void *arg,
                 size_t *count);
