#include "process/procfs.h"

#include "base/memory.h"
#include "base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct buffer procfs_read(const char *format, ...)
{
    struct buffer path = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&path, format, arguments);
    va_end(arguments);
    int fd = open(path.data, O_RDONLY | O_CLOEXEC);
    buffer_free(&path);

    struct buffer file = {0};
    if (fd >= 0) {
        buffer_read_all(&file, fd);
        close(fd);
    }
    return file;
}

struct bytes procfs_field(const struct buffer *file, const char *label)
{
    for (struct bytes rest = buffer_bytes(file); rest.len > 0;) {
        struct bytes line = bytes_split(&rest, '\n');
        if (bytes_start_with(line, label))
            return bytes_after(line, strlen(label) + strspn(line.data + strlen(label), " \t"));
    }
    return bytes_of("");
}

uint64_t procfs_number(const struct buffer *file, const char *label, int base)
{
    return strtoull(procfs_field(file, label).data, NULL, base);
}

int *procfs_list(const char *folder, bool (*wanted)(int number, void *arg), void *arg,
                 size_t *count)
{
    int *numbers = NULL;
    *count = 0;
    DIR *directory = opendir(folder);
    if (!directory)
        return NULL;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        uint32_t number;
        if (!text_to_number(entry->d_name, INT_MAX, &number) ||
            (wanted && !wanted((int)number, arg)))
            continue;
        numbers = memory_grow(numbers, *count, sizeof *numbers);
        numbers[(*count)++] = (int)number;
    }
    closedir(directory);
    return numbers;
}
