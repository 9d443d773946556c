/* run_writer: writes bytes that follow each other in memory to runs of a file, and never touches a
 * gap between those, since another process may be writing there. Many small runs that lie close
 * together in a local file are written at once. */
#pragma once

#include "mpi/io/disk/disk.h"

#include <limits.h>

struct run_writer {
    struct disk *disk;
    struct fault *fault;
    size_t step_max;  /* on average, from one run that waits to the next */
    const char *from; /* the bytes of the first run that waits */
    size_t size;      /* of all that wait */
    size_t count;
    struct file_run runs[IOV_MAX];
};

void run_writer_begin(struct run_writer *writer, struct disk *disk, const void *from,
                      struct fault *fault);

/* The run takes the next LENGTH bytes. These two write nothing once FAULT has a class. */
void run_writer_add(struct run_writer *writer, MPI_Offset position, size_t length);
void run_writer_flush(struct run_writer *writer);
