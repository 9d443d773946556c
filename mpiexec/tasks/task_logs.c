#include "mpiexec/tasks/task_logs.h"

#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOG_PREFIX "task-"

char *task_logs_open(const char *given, const char *task_file, struct error *err)
{
    struct stat file;
    bool is_stream =
        stat(task_file, &file) < 0 || !S_ISREG(file.st_mode) || text_equal(task_file, "/dev/stdin");
    if (!given && is_stream) {
        error_set(err, "the logs cannot go beside %s, which is no file; give --task-logs DIR",
                  task_file);
        return NULL;
    }
    char *directory = given ? text_copy(given) : text_format("%s.logs", task_file);
    if (mkdir(directory, 0777) == 0 || errno == EEXIST)
        return directory;
    error_from_errno(err, "cannot create %s", directory);
    error_advise(err, "--task-logs names another place");
    free(directory);
    return NULL;
}

static bool is_log(const char *name)
{
    const char *numbers = text_after(name, LOG_PREFIX);
    size_t length = numbers ? strspn(numbers, "0123456789.") : 0;
    return length > 1 && text_equal(numbers + length - 1, ".log");
}

void task_logs_clear(const char *directory)
{
    DIR *entries = opendir(directory);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (is_log(entry->d_name))
            unlinkat(dirfd(entries), entry->d_name, 0);
    }
    closedir(entries);
}

int task_logs_create(const char *directory, uint32_t line, char **path, struct error *err)
{
    *path = text_format("%s/" LOG_PREFIX "%u.log", directory, line);
    for (unsigned attempt = 2;; attempt++) {
        int fd = open(*path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0666);
        if (fd >= 0 || errno != EEXIST)
            return fd >= 0 ? fd : error_from_errno(err, "cannot create %s", *path);
        free(*path);
        *path = text_format("%s/" LOG_PREFIX "%u.%u.log", directory, line, attempt);
    }
}
