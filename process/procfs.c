#include "process/procfs.h"

#include "base/memory.h"
#include "base/text.h"

#include <dirent.h>
#include <limits.h>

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
