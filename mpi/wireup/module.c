#include "mpi/wireup/module.h"

#include "base/text.h"
#include "process/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>

/* The name that we were loaded by may be relative to a directory that the program has left. */
static int find_own_directory(char directory[PATH_MAX], struct error *err)
{
    Dl_info info;
    void *self = NULL;
    if (dladdr(module_directory_from_here, &info))
        self = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (!self || dlinfo(self, RTLD_DI_ORIGIN, directory) < 0)
        return error_set(err, "cannot find the MPI library's own directory");
    return 0;
}

char *module_library_directory(struct error *err)
{
    char own[PATH_MAX];
    if (find_own_directory(own, err) < 0)
        return NULL;
    return text_format("%s/%s", own, library_directory_from_here);
}

const void *module_open(const char *name, struct error *err)
{
    char own[PATH_MAX];
    if (find_own_directory(own, err) < 0)
        return NULL;
    char *directory = text_format("%s/%s", own, module_directory_from_here);
    const void *table = library_open_module(directory, name, err);
    free(directory);
    return table;
}
