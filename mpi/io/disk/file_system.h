/* file_system: what we have to know of the file system that a file lies on. */
#pragma once

#include <stdint.h>

enum file_system {
    FILE_SYSTEM_OTHER, /* taken to be coherent, as parallel file systems are */
    FILE_SYSTEM_LOCAL, /* one machine's own */
    FILE_SYSTEM_NFS,
};

enum file_system file_system_of(int fd);

/* A number that is the same for all descriptors of one file on a local file system, and hardly
 * ever for two files. 0 if there is none to be had. */
uint64_t file_system_identify(int fd);

/* An NFS client remembers for up to a minute which file a name leads to, or that it leads to none.
 * This makes it check the directories on the way to PATH. */
void file_system_refresh_path(const char *path);

/* NFS 3 shows no change in a directory within one tick of the server's clock. If another node has
 * just created PATH, this makes our client find it even so. It has to try to create the file. */
void file_system_expect_file(const char *path);
