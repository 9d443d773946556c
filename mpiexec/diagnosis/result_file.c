#include "mpiexec/diagnosis/result_file.h"

#include "base/memory.h"
#include "process/descriptors.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

bool result_file_is_program(const char *path, char opening)
{
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) || !(status.st_mode & S_IXUSR))
        return false;
    FILE *file = fopen(path, "re");
    int first = file ? fgetc(file) : EOF;
    if (file)
        fclose(file);
    return first != EOF && first != opening;
}

/* Opening /dev/stdout anew would empty the log that it leads to, and write over the output. */
static int open_file(const char *path)
{
    struct stat named;
    bool is_regular = stat(path, &named) == 0 && S_ISREG(named.st_mode);
    for (int fd = STDOUT_FILENO; is_regular && fd <= STDERR_FILENO; fd++) {
        if (descriptors_is_open_as(path, fd) && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
            return fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    }
    return open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY | O_CLOEXEC, 0666);
}

FILE *result_file_open(const char *path)
{
    int fd = open_file(path);
    return fd < 0 ? NULL : memory_check(fdopen(fd, "w"));
}
