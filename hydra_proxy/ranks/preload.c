#include "hydra_proxy/ranks/preload.h"

#include "base/text.h"
#include "process/program.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* LD_PRELOAD is split at spaces and colons, a dollar starts a name, and nothing can be quoted. */
#define UNFIT_FOR_PRELOAD " :$"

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

static char *find_directory(const char *relative, struct scratch *scratch, struct error *err)
{
    char *own = program_own_directory(err);
    if (!own)
        return NULL;
    char *directory = text_format("%s/%s", own, relative);
    free(own);
    if (!strpbrk(directory, UNFIT_FOR_PRELOAD))
        return directory;
    char *link = link_to(directory, scratch, err);
    free(directory);
    return link;
}

/* After the user's own, so that a profiling library still comes between the program and ours. */
static void append(struct environment *env, const char *path)
{
    const char *earlier = environment_get(env, "LD_PRELOAD");
    char *list = earlier && *earlier ? text_format("%s:%s", earlier, path) : text_copy(path);
    environment_set(env, "LD_PRELOAD", list);
    free(list);
}

int preload_add(struct environment *env, const char *relative, const char *name,
                struct scratch *scratch, struct error *err)
{
    char *directory = find_directory(relative, scratch, err);
    if (!directory)
        return -1;
    char *path = text_format("%s/%s", directory, name);
    /* The loader would only warn, and the program would run without it. */
    int result = access(path, R_OK) < 0 ? error_from_errno(err, "cannot preload %s", path) : 0;
    if (result == 0)
        append(env, path);
    free(path);
    free(directory);
    return result;
}
