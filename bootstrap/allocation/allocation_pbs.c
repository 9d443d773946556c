/* PBS's allocation. Its commands turn a line of the node file into a node by the line's number. So
 * if PBS_NODEFILE names the user's own version of that file, the original is needed as well. */
#include "base/memory.h"
#include "base/strings.h"
#include "base/text.h"
#include "bootstrap/allocation/allocation_readers.h"
#include "bootstrap/hosts/textfile.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int parse_setting(void *homes, char *line, size_t number UNUSED, struct error *err UNUSED)
{
    const char *home = text_after(line, "PBS_HOME=");
    if (home || (home = text_after(line, "PBS_MOM_HOME=")))
        strings_add(homes, home);
    return 0;
}

/* OpenPBS has its directory in a variable or in pbs.conf. */
static void list_homes(char *const *envp, struct strings *homes)
{
    const char *named = allocation_variable(envp, "PBS_HOME");
    if (named)
        strings_add(homes, named);
    const char *path = allocation_variable(envp, "PBS_CONF_FILE");
    if (!path)
        path = "/etc/pbs.conf";
    struct buffer text = {0};
    struct error ignored;
    if (textfile_read(&text, path, "file", &ignored) == 0)
        textfile_parse(buffer_bytes(&text), path, parse_setting, homes, &ignored);
    buffer_free(&text);
}

static void list_candidates(char *const *envp, const char *job, struct strings *paths)
{
    /* Torque gives every job a second file beside the first. */
    const char *beside = allocation_variable(envp, "PBS_GPUFILE");
    if (beside)
        strings_adopt(paths,
                      text_format("%.*s%s", (int)(text_basename(beside) - beside), beside, job));
    struct strings homes = {0};
    list_homes(envp, &homes);
    for (size_t i = 0; i < homes.count; i++)
        strings_adopt(paths, text_format("%s/aux/%s", homes.items[i], job));
    strings_free(&homes);
}

/* The file that PBS wrote for JOB, unless that is GIVEN or cannot be found. */
static char *find_original(char *const *envp, const char *job, const char *given)
{
    if (strstr(given, "/aux/") && text_equal(text_basename(given), job))
        return NULL;
    struct strings paths = {0};
    list_candidates(envp, job, &paths);
    char *original = NULL;
    for (size_t i = 0; i < paths.count && !original; i++) {
        if (access(paths.items[i], R_OK) == 0)
            original = text_copy(paths.items[i]);
    }
    strings_free(&paths);
    return original;
}

int allocation_read_pbs(struct allocation *allocation, char *const *envp, struct error *err)
{
    if (allocation_read_node_file(allocation, envp, "PBS_NODEFILE", err) < 0)
        return -1;
    const char *job = allocation_variable(envp, "PBS_JOBID");
    const char *given = allocation_variable(envp, "PBS_NODEFILE");
    char *original = job ? find_original(envp, job, given) : NULL;
    if (!original)
        return 0;

    struct hostlist chosen = allocation->hosts;
    allocation->hosts = (struct hostlist){0};
    allocation_free(allocation);
    allocation->chosen = chosen;
    allocation->command_variable = text_format("PBS_NODEFILE=%s", original);
    free(original);
    return allocation_read_node_file(allocation, (char *[]){allocation->command_variable, NULL},
                                     "PBS_NODEFILE", err);
}
