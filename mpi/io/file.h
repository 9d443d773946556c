/* file: an open file, as the parts of io/ share it. */
#pragma once

#include "mpi/io/agreement.h"
#include "mpi/io/disk/disk.h"
#include "mpi/io/shared_pointer.h"
#include "mpi/io/view/view.h"
#include "mpi/p2p/request.h"

/* How a read or a write has ended. */
struct io_result {
    size_t size; /* in the user's buffer */
    struct fault fault;
};

enum split {
    SPLIT_NONE,
    SPLIT_READ,
    SPLIT_WRITE,
};

struct file {
    struct object object;
    struct comm *comm; /* its own, on the default VCI */
    bool one_node;
    bool rank_0_syncs; /* for us too, since we share its page cache */
    int amode;
    bool atomic;
    struct disk disk;
    char *path_to_delete; /* at rank 0, for MPI_MODE_DELETE_ON_CLOSE */
    struct hints hints;
    struct view view;
    _Atomic MPI_Offset pointer; /* both pointers are offsets of the view, and so count bytes */
    struct shared_pointer shared;

    uint32_t collectives_begun; /* under the VCI's lock */
    struct io_queues *queues;   /* likewise; NULL until an access goes on in the background */
    struct fault unreported;    /* likewise; of a request that the user has freed */
    /* For reads and for writes: up to how many bytes a nonblocking one needs no thread. */
    _Atomic size_t quick_sizes[2];

    enum split split;
    struct request *split_request; /* NULL if the split collective is over already */
    struct io_result split_result;
};

/* Each collective call on a file gets its own set of these tags. */
enum file_tag {
    FILE_TAG_AGREEMENT,
    FILE_TAG_CLOSING_AGREEMENT, /* so that a close never matches another call */
    FILE_TAG_EVEN_HEADER,
    FILE_TAG_ODD_HEADER,
    FILE_TAG_BLOCK,
    FILE_TAG_COUNT,
};

/* The first tag of the next set. Under the VCI's lock. */
static inline int file_next_tags(struct file *file)
{
    return (int)(file->collectives_begun++ % (1U << 28)) * FILE_TAG_COUNT;
}

/* Waits for our nonblocking accesses, and then for an agreement, whose result replaces VALUE. If
 * the ranks' values differ, that is an error about the ARGUMENTS so named. Returns the class of
 * value->fault. */
int file_agree(struct file *file, struct agreement_value *value, const char *arguments);

/* Fail unless the file's mode allows that. */
int file_check_access(const struct file *file, bool writing, struct fault *fault);
int file_check_seekable(const struct file *file, struct fault *fault);

/* Turns COUNT etypes after the offset BASE into an offset. */
int file_offset(const struct file *file, MPI_Offset base, MPI_Offset count, MPI_Offset *offset,
                struct fault *fault);
