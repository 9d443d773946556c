#include "mpi/api/fortran/strings.h"

#include "base/memory.h"
#include "mpi/api/fortran/sentinels.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static size_t leading_blanks(const char *string, size_t length)
{
    size_t count = 0;
    while (count < length && string[count] == ' ')
        count++;
    return count;
}

char *label_from_fortran(const char *string, size_t length)
{
    while (length > 0 && string[length - 1] == ' ')
        length--;
    return memory_check(strndup(length > 0 ? string : "", length));
}

char *string_from_fortran(const char *string, size_t length)
{
    size_t blanks = leading_blanks(string, length);
    return label_from_fortran(string + blanks, length - blanks);
}

char *text_create(int size)
{
    return memory_zeroed(size > 0 ? (size_t)size + 1 : 1, 1);
}

void text_to_fortran(const char *text, char *string, size_t length)
{
    size_t used = strnlen(text, length);
    memcpy(string, text, used);
    memset(string + used, ' ', length - used);
}

int room_from_fortran(int room)
{
    return room > 0 && room < INT_MAX ? room + 1 : room;
}

static char **list_of(const char *first, size_t length, size_t stride, size_t count)
{
    char **list = memory_zeroed(count + 1, sizeof *list);
    for (size_t i = 0; i < count; i++)
        list[i] = string_from_fortran(first + i * stride, length);
    return list;
}

static char **list_until_blank(const char *first, size_t length, size_t stride)
{
    size_t count = 0;
    while (leading_blanks(first + count * stride, length) < length)
        count++;
    return list_of(first, length, stride, count);
}

char **commands_from_fortran(const char *commands, size_t length, int count)
{
    return list_of(commands, length, length, count > 0 ? (size_t)count : 0);
}

char **argv_from_fortran(const char *argv, size_t length, int count)
{
    if (count <= 0 || argv == &mpi_fortran_argv_null_)
        return NULL;
    return list_until_blank(argv, length, length);
}

char ***argvs_from_fortran(const char *argvs, size_t length, int count)
{
    if (count <= 0 || argvs == &mpi_fortran_argvs_null_)
        return NULL;
    char ***lists = memory_zeroed((size_t)count + 1, sizeof *lists);
    for (size_t i = 0; i < (size_t)count; i++)
        lists[i] = list_until_blank(argvs + i * length, length, (size_t)count * length);
    return lists;
}

void strings_destroy(char **strings)
{
    for (size_t i = 0; strings && strings[i]; i++)
        free(strings[i]);
    free(strings);
}

void argvs_destroy(char ***argvs)
{
    for (size_t i = 0; argvs && argvs[i]; i++)
        strings_destroy(argvs[i]);
    free(argvs);
}
