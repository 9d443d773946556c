#include "process/library.h"

#include "base/text.h"

#include <dlfcn.h>
#include <stdlib.h>

const void *library_open_module(const char *directory, const char *name, struct error *err)
{
    char *path = text_format("%s/%s.so", directory, name);
    char *symbol = text_format("%s_module", name);
    void *handle = dlopen(path, RTLD_NOW);
    const void *table = handle ? dlsym(handle, symbol) : NULL;
    if (!table)
        error_set(err, "%s", dlerror());
    free(symbol);
    free(path);
    return table;
}
