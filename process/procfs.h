/* procfs: lists a folder of /proc whose entries are processes, threads or descriptors. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The numbers that WANTED accepts, or all if it is NULL. The caller frees them. A folder that
 * cannot be read has none. */
int *procfs_list(const char *folder, bool (*wanted)(int number, void *arg), void *arg,
                 size_t *count);
