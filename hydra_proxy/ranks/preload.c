#include "hydra_proxy/ranks/preload.h"

#include "base/text.h"
#include "process/program.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    DIRECTORY_MAX = 230, /* the loader skips an entry of LD_AUDIT that has 255 bytes, silently */
};

/* The lists are split at spaces and colons, a dollar starts a name, and nothing can be quoted. */
static bool can_be_listed(const char *directory)
{
    return !strpbrk(directory, " :$") && strlen(directory) <= DIRECTORY_MAX;
}

static char *link_to(const char *directory, struct scratch *scratch, struct error *err)
{
    if (!can_be_listed(scratch->path)) {
        error_set(err, "the dynamic loader takes neither %s nor a link in %s", directory,
                  scratch->path);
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
    if (can_be_listed(directory))
        return directory;
    char *link = link_to(directory, scratch, err);
    free(directory);
    return link;
}

static void append(struct environment *env, const char *variable, const char *path)
{
    const char *earlier = environment_get(env, variable);
    char *list = earlier && *earlier ? text_format("%s:%s", earlier, path) : text_copy(path);
    environment_set(env, variable, list);
    free(list);
}

int preload_add(struct environment *env, const char *variable, const char *relative,
                const char *name, struct scratch *scratch, struct error *err)
{
    char *directory = find_directory(relative, scratch, err);
    if (!directory)
        return -1;
    char *path = text_format("%s/%s", directory, name);
    /* The loader would only warn, and the program would run without it. */
    int result = access(path, R_OK) < 0 ? error_from_errno(err, "cannot read %s", path) : 0;
    if (result == 0)
        append(env, variable, path);
    free(path);
    free(directory);
    return result;
}
