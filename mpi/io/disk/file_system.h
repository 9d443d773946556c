/* file_system: what we have to know of the file system that a file lies on. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum file_system {
    FILE_SYSTEM_OTHER, /* taken to be coherent, as parallel file systems are */
    FILE_SYSTEM_LOCAL, /* one machine's own disk */
    FILE_SYSTEM_ZFS,   /* likewise, with a cache of its own */
    FILE_SYSTEM_MEMORY,
    FILE_SYSTEM_NFS,
};

enum file_system file_system_of(int fd);

static inline bool file_system_is_local(enum file_system kind)
{
    return kind == FILE_SYSTEM_LOCAL || kind == FILE_SYSTEM_ZFS || kind == FILE_SYSTEM_MEMORY;
}

/* Whether a store through a mapping is as safe as a write. A remote file's pages would be written
 * whole, over other nodes' bytes. ZFS would look for space only when it writes a page back. */
static inline bool file_system_may_be_mapped(enum file_system kind)
{
    return kind == FILE_SYSTEM_LOCAL || kind == FILE_SYSTEM_MEMORY;
}

/* What a system call costs there, as sizes in bytes. */
struct call_costs {
    size_t sieve_step;  /* a run and the gap before it are read at less cost than a call */
    size_t merged_run;  /* a shorter run is sent to another rank at less cost than a call */
    size_t mapped_step; /* runs this close are stored through a mapping at less cost than a call */
    size_t piece;       /* to stage more at a time would save nothing */
};

const struct call_costs *file_system_costs(enum file_system kind);

/* A number that is the same for all descriptors of one file on a local file system, and hardly
 * ever for two files. 0 if there is none to be had. */
uint64_t file_system_identify(int fd);

/* An NFS client remembers for up to a minute which file a name leads to, or that it leads to none.
 * This makes it check the directories on the way to PATH. */
void file_system_refresh_path(const char *path);

/* NFS 3 shows no change in a directory within one tick of the server's clock. If another node has
 * just created PATH, this makes our client find it even so. It has to try to create the file. */
void file_system_expect_file(const char *path);
