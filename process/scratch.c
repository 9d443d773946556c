#include "process/scratch.h"

#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX "volley-job."

enum {
    NAME_BYTES = 8,
    OPEN_DIRECTORIES_MAX = 16,
};

static const char *parent_directory(void)
{
    return access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp";
}

int scratch_choose(struct scratch *scratch, struct error *err)
{
    char *digits = text_random(NAME_BYTES, err);
    if (!digits)
        return -1;
    *scratch = (struct scratch){.path = text_format("%s/" PREFIX "%s", parent_directory(), digits)};
    free(digits);
    return 0;
}

bool scratch_is_ours(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *digits = slash ? text_after(slash + 1, PREFIX) : NULL;
    return digits && strlen(digits) == (size_t)NAME_BYTES * 2;
}

/* Returns a descriptor that holds the lock on a directory of ours that still exists, or -1. */
static int lock(const char *path, int how)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return -1;
    struct stat info;
    if (fstat(fd, &info) == 0 && info.st_uid == geteuid() && flock(fd, how) == 0 &&
        access(path, F_OK) == 0)
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

int scratch_make(struct scratch *scratch, struct error *err)
{
    /* Before we hold the lock, another job's clean-up may take the directory for abandoned. */
    while (scratch->lock == 0) {
        if (mkdir(scratch->path, S_IRWXU) < 0 || chmod(scratch->path, S_IRWXU) < 0)
            return error_from_errno(err, "cannot create %s", scratch->path);
        int fd = lock(scratch->path, LOCK_EX);
        if (fd < 0 && errno != ENOENT)
            return error_from_errno(err, "cannot lock %s", scratch->path);
        scratch->lock = fd < 0 ? 0 : fd;
    }
    return 0;
}

static int remove_entry(const char *path, const struct stat *info UNUSED, int type UNUSED,
                        struct FTW *position UNUSED)
{
    remove(path);
    return 0;
}

void scratch_remove_tree(const char *path)
{
    nftw(path, remove_entry, OPEN_DIRECTORIES_MAX, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static void remove_locked(const char *path, int fd)
{
    scratch_remove_tree(path);
    close(fd);
}

void scratch_remove(struct scratch *scratch)
{
    if (scratch->lock)
        remove_locked(scratch->path, scratch->lock);
    scratch->lock = 0;
}

void scratch_free(struct scratch *scratch)
{
    scratch_remove(scratch);
    free(scratch->path);
}

void scratch_remove_abandoned(void)
{
    const char *parent = parent_directory();
    DIR *directory = opendir(parent);
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        char *path = text_format("%s/%s", parent, entry->d_name);
        int fd = scratch_is_ours(path) ? lock(path, LOCK_EX | LOCK_NB) : -1;
        if (fd >= 0)
            remove_locked(path, fd);
        free(path);
    }
    closedir(directory);
}
