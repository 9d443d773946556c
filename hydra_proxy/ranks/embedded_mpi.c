#include "hydra_proxy/ranks/embedded_mpi.h"

#include "base/memory.h"
#include "hydra_proxy/ranks/preload.h"
#include "process/foreign_libraries.h"
#include "process/program.h"

static int refuse_foreign(const char *program, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(foreign_libraries); i++) {
        const struct foreign_library *library = &foreign_libraries[i];
        if (program_uses(program, library->name))
            return error_set(err, "--embedded-mpi cannot run %s: it needs %s, %s", program,
                             library->name, library->reason);
    }
    return 0;
}

int embedded_preload(struct command *command, struct scratch *scratch, struct error *err)
{
    static const char *const standard[] = {STANDARD_ABI_LIBRARY, NULL};
    static const char *const mpich[] = {"volley/libmpi.so.12", "volley/libmpich.so.12", NULL};
    if (refuse_foreign(command->program, err) < 0)
        return -1;
    const char *const *names =
        program_uses(command->program, STANDARD_ABI_LIBRARY) ? standard : mpich;
    for (; *names; names++) {
        if (preload_add(&command->env, LIB_FROM_LIBEXEC, *names, scratch, err) < 0)
            return -1;
    }
    return 0;
}
