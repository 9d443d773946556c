#include "mpi/io/disk/file_system.h"

#include "base/hash.h"
#include "base/text.h"
#include "mpi/io/disk/statx.h"

#include <fcntl.h>
#include <libgen.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* Not in every version of linux/magic.h. */
enum {
    MAGIC_OF_XFS = 0x58465342,
    MAGIC_OF_ZFS = 0x2fc12fc1,
};

enum file_system file_system_of(int fd)
{
    struct statfs status;
    if (fstatfs(fd, &status) < 0)
        return FILE_SYSTEM_OTHER;
    switch ((uint32_t)status.f_type) {
    case NFS_SUPER_MAGIC:
        return FILE_SYSTEM_NFS;
    case BTRFS_SUPER_MAGIC:
    case EXT4_SUPER_MAGIC:
    case F2FS_SUPER_MAGIC:
    case MAGIC_OF_XFS:
    case OVERLAYFS_SUPER_MAGIC:
        return FILE_SYSTEM_LOCAL;
    case MAGIC_OF_ZFS:
        return FILE_SYSTEM_ZFS;
    case RAMFS_MAGIC:
    case TMPFS_MAGIC:
        return FILE_SYSTEM_MEMORY;
    default:
        return FILE_SYSTEM_OTHER;
    }
}

/* Local calls only copy to or from the page cache, so a piece should stay in the CPU's cache. A
 * disk's file system also has its blocks to account for in each write. */
const struct call_costs *file_system_costs(enum file_system kind)
{
    static const struct call_costs memory = {6 << 10, 1 << 10, 2 << 10, 256 << 10};
    static const struct call_costs local = {16 << 10, 64 << 10, 8 << 10, 256 << 10};
    static const struct call_costs remote = {32 << 10, 256 << 10, 0, SIZE_MAX};
    if (!file_system_is_local(kind))
        return &remote;
    return kind == FILE_SYSTEM_MEMORY ? &memory : &local;
}

/* Nodes that were set up alike give their files the same inode numbers, so those are not enough. */
uint64_t file_system_identify(int fd)
{
    struct statx file;
    struct statfs system;
    if (statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &file) < 0)
        return 0;
    if (file.stx_mask & STATX_BTIME)
        return hash_add(hash_add(file.stx_ino, file.stx_btime.tv_sec), file.stx_btime.tv_nsec);
    if (fstatfs(fd, &system) < 0)
        return 0;
    struct bytes id = {(const char *)&system.f_fsid, sizeof system.f_fsid};
    return hash_add(file.stx_ino, hash_bytes(id));
}

/* A client that finds a directory changed no longer trusts the names that it knows in it. */
static void refresh_directory(const char *path)
{
    struct statx status;
    statx(AT_FDCWD, path, AT_STATX_FORCE_SYNC, STATX_MTIME, &status);
}

void file_system_refresh_path(const char *path)
{
    char *start = path[0] == '/' ? text_copy(path) : text_format("./%s", path);
    for (char *slash = start; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        refresh_directory(start);
        *slash = '/';
    }
    free(start);
}

static bool is_in_nfs_directory(const char *path)
{
    char *copy = text_copy(path);
    struct statfs status;
    bool is_nfs = statfs(dirname(copy), &status) == 0 && status.f_type == NFS_SUPER_MAGIC;
    free(copy);
    return is_nfs;
}

void file_system_expect_file(const char *path)
{
    if (is_in_nfs_directory(path) && mknod(path, S_IFREG, 0) == 0)
        unlink(path);
}
