#include "mpi/init/foreign_libraries.h"

#include "base/memory.h"
#include "base/text.h"
#include "mpi/object/abi.h"
#include "process/foreign_libraries.h"

#include <link.h>
#include <string.h>

static int check_one(struct dl_phdr_info *loaded, size_t size UNUSED, void *err)
{
    const char *name = basename(loaded->dlpi_name);
    if (strstr(loaded->dlpi_name, "/volley/"))
        return 0;
    for (size_t i = 0; i < COUNT_OF(foreign_libraries); i++) {
        if (text_equal(name, foreign_libraries[i].name))
            return error_set(err, "Volley's library cannot run this program: it needs %s, %s", name,
                             foreign_libraries[i].reason);
    }
    if (abi_description.preloaded && text_equal(name, STANDARD_ABI_LIBRARY))
        return error_set(err,
                         "this program uses the standard ABI, but %s was preloaded; "
                         "leave out --embedded-mpi",
                         abi_description.name);
    return 0;
}

int foreign_libraries_check(struct error *err)
{
    return dl_iterate_phdr(check_one, err);
}
