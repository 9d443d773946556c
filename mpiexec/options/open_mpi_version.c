#include "mpiexec/options/open_mpi_version.h"

#include "base/text.h"
#include "mpiexec/options/linked_mpi.h"
#include "process/program.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Both versions are libmpi.so.40, which links to libmpi.so.40.30.4 in 4.1 and .40.40.8 in 5.0. */
static unsigned version_in(struct bytes directories, const char *origin)
{
    unsigned version = 0;
    while (directories.len > 0 && !version) {
        char *directory = text_from_bytes(bytes_split(&directories, ':'));
        const char *below = text_after(directory, "$ORIGIN");
        char *link =
            text_format("%s%s/libmpi.so.40", below ? origin : "", below ? below : directory);
        char target[PATH_MAX] = "";
        const char *minor = NULL;
        if (readlink(link, target, sizeof target - 1) > 0)
            minor = text_after(text_basename(target), "libmpi.so.40.");
        if (minor)
            version = strtoul(minor, NULL, 10) < 40 ? 4 : 5;
        free(link);
        free(directory);
    }
    return version;
}

static void cut_to_directory(char *path)
{
    char *slash = strrchr(path, '/');
    if (slash)
        *slash = '\0';
}

/* A run path is among the names of the program's dynamic section. */
static unsigned version_on_run_path(char *program)
{
    struct buffer names = {0};
    program_read_names(program, &names);
    cut_to_directory(program);
    unsigned version = 0;
    for (struct bytes rest = buffer_bytes(&names); rest.len > 0 && !version;) {
        struct bytes name = bytes_split(&rest, '\0');
        if (bytes_start_with(name, "/") || bytes_start_with(name, "$ORIGIN"))
            version = version_in(name, program);
    }
    buffer_free(&names);
    return version;
}

/* The system's libraries are beside its C library. */
static unsigned version_of_system(void)
{
    Dl_info libc;
    if (!dladdr(stderr, &libc))
        return 0;
    char *directory = text_copy(libc.dli_fname);
    cut_to_directory(directory);
    unsigned version = version_in(bytes_of("/usr/local/lib:$ORIGIN"), directory);
    free(directory);
    return version;
}

unsigned linked_open_mpi_version(const struct command_segment *segment)
{
    struct linked_mpi linked = linked_mpi(segment);
    const char *path = getenv("LD_LIBRARY_PATH");
    unsigned version = 0;
    if (linked.library == LIBRARY_OPEN_MPI && linked.program) {
        version = version_in(bytes_of(path ? path : ""), "");
        version = version ? version : version_on_run_path(linked.program);
        version = version ? version : version_of_system();
    }
    free(linked.program);
    return version;
}
