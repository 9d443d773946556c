/* bcast_file: a program of --bcast in a file on this machine. It reads the pieces, and sends them
 * to the children that ask.
 *
 * A child says how many pieces it has, and its parent stays only a few pieces ahead of that. So
 * each link has its own pace, little is queued on it, and a child that comes late misses nothing.
 */
#pragma once

#include "base/table.h"
#include "job/bcast.h"
#include "overlay/children.h"

/* Starts zeroed, but for the first three. */
struct bcast_file {
    const struct bcast_program *program;
    uint32_t index; /* in the first job's list */
    int fd;         /* or -1 */

    uint32_t available; /* pieces that may be sent */
    struct bcast_receiver *receivers;
    size_t receiver_count;
    struct table positions; /* of each child in `receivers` */
};

/* Opens PATH for reading, and stores its size. Fails unless it is a regular file. */
int bcast_file_open(struct bcast_file *file, const char *path, uint64_t *size, struct error *err);

/* Adds COUNT pieces, from FIRST on, to *DIGEST. */
int bcast_file_digest(const struct bcast_file *file, uint32_t first, uint32_t count,
                      uint64_t *digest, struct error *err);

/* CHILD wants the program, and has RECEIVED pieces of it. Both fail if the file cannot be read. */
int bcast_file_serve(struct bcast_file *file, struct children *children, uint32_t child,
                     uint32_t received, struct error *err);

/* The first AVAILABLE pieces are now in the file. */
int bcast_file_offer(struct bcast_file *file, struct children *children, uint32_t available,
                     struct error *err);

/* It may be opened again, and then serves the same children. */
void bcast_file_close(struct bcast_file *file);
void bcast_file_free(struct bcast_file *file);
