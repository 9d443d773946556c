#include "mpiexec/linked_mpi.h"

#include "base/memory.h"
#include "base/text.h"
#include "process/program.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    WORDS_TRIED = 6 /* each costs a search of PATH */
};

/* A Fortran program may name only the Fortran library, whose name ends in several ways. */
static const struct {
    const char *stem;
    enum linked_mpi kind;
} libraries[] = {
    {"libmpi.so.40", LINKED_OPEN_MPI},
    {"libmpi_mpifh", LINKED_OPEN_MPI},
    {"libmpi_usempi", LINKED_OPEN_MPI},
    {"libmpi.so.12", LINKED_MPICH_OR_INTEL},
    {"libmpifort.so.12", LINKED_MPICH_OR_INTEL},
    {"libmpi.so.", LINKED_OTHER},
    {"libmpi_abi.so.", LINKED_OTHER},
    {"libmpich", LINKED_OTHER},
};

static enum linked_mpi of_file(const char *path)
{
    struct buffer names = {0};
    program_read_names(path, &names);
    enum linked_mpi kind = LINKED_UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(libraries) && names.len > 0 && kind == LINKED_UNKNOWN; i++) {
        if (bytes_contain(buffer_bytes(&names), libraries[i].stem))
            kind = libraries[i].kind;
    }
    buffer_free(&names);
    return kind;
}

static bool may_be_program(const char *word)
{
    return word[0] != '-' && !strpbrk(word, "= \n") && word[strspn(word, "0123456789.,")];
}

/* Sets *PROGRAM to the file that has the library, which the caller frees, or to NULL. */
static enum linked_mpi find_linked(const struct segment *segment, char **program)
{
    *program = NULL;
    char *search = program_search_path(segment->path, getenv("PATH"));
    enum linked_mpi kind = LINKED_UNKNOWN;
    size_t tried = 0;
    for (size_t i = 0; i < segment->argv.count && tried < WORDS_TRIED && !kind; i++) {
        const char *word = segment->argv.items[i];
        if (i > 0 && !may_be_program(word))
            continue;
        tried++;
        struct error ignored;
        char *path = program_find(word, search, segment->wdir ? segment->wdir : ".", &ignored);
        kind = path ? of_file(path) : LINKED_UNKNOWN;
        if (kind == LINKED_UNKNOWN)
            free(path);
        else
            *program = path;
    }
    free(search);
    return kind;
}

enum linked_mpi linked_mpi(const struct segment *segment)
{
    char *program;
    enum linked_mpi kind = find_linked(segment, &program);
    free(program);
    return kind;
}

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
            minor = text_after(basename(target), "libmpi.so.40.");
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

unsigned linked_open_mpi_version(const struct segment *segment)
{
    char *program;
    const char *path = getenv("LD_LIBRARY_PATH");
    unsigned version = 0;
    if (find_linked(segment, &program) == LINKED_OPEN_MPI) {
        version = version_in(bytes_of(path ? path : ""), "");
        version = version ? version : version_on_run_path(program);
        version = version ? version : version_of_system();
    }
    free(program);
    return version;
}
