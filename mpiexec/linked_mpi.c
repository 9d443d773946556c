#include "mpiexec/linked_mpi.h"

#include "base/memory.h"
#include "base/text.h"
#include "process/program.h"

#include <stdlib.h>
#include <string.h>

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

enum linked_mpi linked_mpi(const struct segment *segment)
{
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
        free(path);
    }
    free(search);
    return kind;
}
