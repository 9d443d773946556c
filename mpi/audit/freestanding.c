#include "mpi/audit/freestanding.h"

#include "base/error.h"

#include <unistd.h>

static char **initial_environment;

long system_call(long number, long first, long second, long third, long fourth)
{
#ifdef __x86_64__
    register long r10 __asm__("r10") = fourth;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10)
                     : "rcx", "r11", "memory");
    return number;
#else
    return syscall(number, first, second, third, fourth);
#endif
}

size_t string_length(const char *text)
{
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

const char *string_after(const char *text, const char *prefix)
{
    for (; *prefix; prefix++, text++) {
        if (*text != *prefix)
            return NULL;
    }
    return text;
}

bool string_equal(const char *a, const char *b)
{
    const char *rest = string_after(a, b);
    return rest && !*rest;
}

const char *string_basename(const char *path)
{
    const char *name = path;
    for (; *path; path++) {
        if (*path == '/')
            name = path + 1;
    }
    return name;
}

void string_append(char *text, size_t size, const char *const *parts)
{
    size_t length = string_length(text);
    for (; *parts; parts++) {
        for (const char *next = *parts; *next && length + 1 < size; next++)
            text[length++] = *next;
    }
    text[length] = '\0';
}

/* glibc gives a constructor the arguments of main. */
__attribute__((constructor)) static void keep_environment(int argc UNUSED, char **argv UNUSED,
                                                          char **envp)
{
    initial_environment = envp;
}

const char *initial_variable(const char *name)
{
    for (char **entry = initial_environment; *entry; entry++) {
        const char *rest = string_after(*entry, name);
        if (rest && *rest == '=')
            return rest + 1;
    }
    return "";
}

void module_directory(const char *module, char *directory, size_t size)
{
    size_t length = 0;
    for (const char *next = initial_variable("LD_AUDIT"); *next && length < size - 1; next++) {
        if (*next == '/' && string_after(next + 1, module))
            break;
        directory[length] = *next;
        length = *next == ':' ? 0 : length + 1;
    }
    directory[length] = '\0';
    string_append(directory, size, STRINGS("/volley/"));
}
