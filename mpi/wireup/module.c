#include "mpi/wireup/module.h"

#include "base/text.h"
#include "process/library.h"
#include "process/procfs.h"

#include <stdlib.h>
#include <string.h>

/* The name that we were loaded by may be relative to a directory that the program has left, or be
 * that of the library which we replace. A line of the map is "START-END ... PATH". */
static char *beside_this_library(const char *relative, struct error *err)
{
    uintptr_t own = (uintptr_t)module_directory_from_here;
    struct buffer map = procfs_read("/proc/self/maps");
    char *directory = NULL;
    for (struct bytes lines = buffer_bytes(&map); !directory && lines.len > 0;) {
        struct bytes line = bytes_split(&lines, '\n');
        char *rest;
        uint64_t start = strtoull(line.data, &rest, 16);
        uint64_t end = strtoull(rest + 1, NULL, 16);
        const char *path = memchr(line.data, '/', line.len);
        const char *file = memrchr(line.data, '/', line.len);
        if (start <= own && own < end && path)
            directory = text_format("%.*s/%s", (int)(file - path), path, relative);
    }
    buffer_free(&map);
    if (!directory)
        error_set(err, "cannot find the MPI library's own directory");
    return directory;
}

char *module_library_directory(struct error *err)
{
    return beside_this_library(library_directory_from_here, err);
}

char *module_directory(struct error *err)
{
    return beside_this_library(module_directory_from_here, err);
}

const void *module_open(const char *name, struct error *err)
{
    char *directory = module_directory(err);
    const void *table = directory ? library_open_module(directory, name, err) : NULL;
    free(directory);
    return table;
}
