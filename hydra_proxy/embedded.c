#include "hydra_proxy/embedded.h"

#include "base/memory.h"
#include "base/text.h"
#include "process/foreign_libraries.h"
#include "process/program.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* LD_PRELOAD is split at spaces and colons, a dollar starts a name, and nothing can be quoted. */
#define UNFIT_FOR_PRELOAD " :$"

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

static char *link_to(const char *directory, struct scratch *scratch, struct error *err)
{
    if (strpbrk(scratch->path, UNFIT_FOR_PRELOAD)) {
        error_set(err, "LD_PRELOAD can name neither %s nor a link in %s", directory, scratch->path);
        return NULL;
    }
    if (scratch_make(scratch, err) < 0)
        return NULL;
    char *link = text_format("%s/lib", scratch->path);
    if (symlink(directory, link) == 0 || errno == EEXIST)
        return link;
    error_from_errno(err, "cannot create %s", link);
    free(link);
    return NULL;
}

static char *find_libraries(struct scratch *scratch, struct error *err)
{
    char *own = program_own_directory(err);
    if (!own)
        return NULL;
    char *directory = text_format("%s/%s", own, LIB_FROM_LIBEXEC);
    free(own);
    if (!strpbrk(directory, UNFIT_FOR_PRELOAD))
        return directory;
    char *link = link_to(directory, scratch, err);
    free(directory);
    return link;
}

/* After the user's own, so that a profiling library still comes between the program and ours. */
static int add_preload(struct environment *env, const char *directory, const char *name,
                       struct error *err)
{
    char *path = text_format("%s/%s", directory, name);
    /* The loader would only warn, and the program would run on its own library. */
    int result = access(path, R_OK) < 0 ? error_from_errno(err, "cannot preload %s", path) : 0;
    const char *earlier = environment_get(env, "LD_PRELOAD");
    char *list = earlier && *earlier ? text_format("%s:%s", earlier, path) : text_copy(path);
    environment_set(env, "LD_PRELOAD", list);
    free(list);
    free(path);
    return result;
}

int embedded_preload(struct command *command, struct scratch *scratch, struct error *err)
{
    static const char *const standard[] = {STANDARD_ABI_LIBRARY, NULL};
    static const char *const mpich[] = {"volley/libmpi.so.12", "volley/libmpich.so.12", NULL};
    if (refuse_foreign(command->program, err) < 0)
        return -1;
    char *directory = find_libraries(scratch, err);
    int result = directory ? 0 : -1;
    const char *const *names =
        program_uses(command->program, STANDARD_ABI_LIBRARY) ? standard : mpich;
    for (; *names && result == 0; names++)
        result = add_preload(&command->env, directory, *names, err);
    free(directory);
    return result;
}
