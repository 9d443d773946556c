#include "mpiexec/options/linked_mpi.h"

#include "base/memory.h"
#include "base/text.h"
#include "process/program.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

enum {
    WORDS_TRIED = 6 /* each costs a search of PATH */
};

/* A Fortran program may name only the Fortran library, whose name ends in several ways. */
static const struct {
    const char *stem;
    enum mpi_library library;
} stems[] = {
    {"libmpi.so.40", LIBRARY_OPEN_MPI},
    {"libmpi_mpifh", LIBRARY_OPEN_MPI},
    {"libmpi_usempi", LIBRARY_OPEN_MPI},
    {"libmpi.so.12", LIBRARY_MPICH_OR_INTEL},
    {"libmpifort.so.12", LIBRARY_MPICH_OR_INTEL},
    {"libmpi.so.", LIBRARY_OTHER},
    {"libmpi_abi.so.", LIBRARY_OTHER},
    {"libmpich", LIBRARY_OTHER},
};

/* The words of one segment, while they are tried. */
struct search {
    const char *wdir;
    char *directories;
    char *python; /* the interpreter that a word has named, or NULL */
    struct linked_mpi found;
};

static enum mpi_library named_in(struct bytes names)
{
    for (size_t i = 0; i < COUNT_OF(stems) && names.len > 0; i++) {
        if (bytes_contain(names, stems[i].stem))
            return stems[i].library;
    }
    return LIBRARY_UNKNOWN;
}

static enum mpi_library of_binary(const char *path)
{
    struct buffer names = {0};
    program_read_names(path, &names);
    enum mpi_library library = named_in(buffer_bytes(&names));
    buffer_free(&names);
    return library;
}

/* The library that all files agree on which match PATTERN under the prefix of PYTHON. */
static enum mpi_library of_files_near(const char *python, const char *pattern)
{
    char *whole = text_format("%.*s../%s", (int)(text_basename(python) - python), python, pattern);
    enum mpi_library library = LIBRARY_UNKNOWN;
    glob_t files = {0};
    if (glob(whole, GLOB_NOSORT, NULL, &files) == 0)
        library = of_binary(files.gl_pathv[0]);
    for (size_t i = 1; i < files.gl_pathc && library != LIBRARY_UNKNOWN; i++) {
        if (of_binary(files.gl_pathv[i]) != library)
            library = LIBRARY_UNKNOWN;
    }
    globfree(&files);
    free(whole);
    return library;
}

static char *find(const struct search *search, const char *name)
{
    struct error ignored;
    return program_find(name, search->directories, search->wdir, &ignored);
}

/* A build of mpi4py for several libraries takes the one that is installed beside it. */
static enum mpi_library of_mpi4py(struct search *search)
{
    if (!search->python && !(search->python = find(search, "python3")))
        return LIBRARY_UNKNOWN;
    enum mpi_library library =
        of_files_near(search->python, "lib/python3*/*-packages/mpi4py/MPI.*.so");
    return library != LIBRARY_UNKNOWN ? library : of_files_near(search->python, "lib/libmpi.so.*");
}

static void try_script(struct search *search, const char *path)
{
    struct buffer text = {0};
    program_read_script(path, &text);
    if (text.len > 0 && strstr(text.data, "OMPI_COMM_WORLD_"))
        search->found.reads_open_mpi_variables = true;
    if (text.len > 0 && strstr(text.data, "mpi4py"))
        search->found.library = of_mpi4py(search);
    buffer_free(&text);
}

static void try_program(struct search *search, const char *path)
{
    struct buffer names = {0};
    program_read_names(path, &names);
    search->found.library = named_in(buffer_bytes(&names));
    if (text_after(text_basename(path), "python"))
        text_replace(&search->python, path);
    else if (names.len == 0)
        try_script(search, path);
    buffer_free(&names);
}

static void try_word(struct search *search, const char *word)
{
    if (search->python && text_after(word, "mpi4py")) {
        search->found.library = of_mpi4py(search);
        return;
    }
    char *path = find(search, word);
    if (path) {
        try_program(search, path);
    } else {
        /* What an interpreter runs need not be executable. */
        path = word[0] == '/' ? text_copy(word) : text_format("%s/%s", search->wdir, word);
        try_script(search, path);
    }
    if (search->found.library != LIBRARY_UNKNOWN)
        text_replace(&search->found.program, path);
    free(path);
}

static bool may_be_program(const char *word)
{
    bool is_number = !word[strspn(word, "0123456789.,")];
    return word[0] != '-' && !strpbrk(word, "= \n") && !is_number;
}

struct linked_mpi linked_mpi(const struct command_segment *segment)
{
    struct search search = {
        .wdir = segment->wdir ? segment->wdir : ".",
        .directories = program_search_path(segment->path, getenv("PATH")),
    };
    size_t tried = 0;
    for (size_t i = 0; i < segment->argv.count && tried < WORDS_TRIED; i++) {
        if (i > 0 && !may_be_program(segment->argv.items[i]))
            continue;
        try_word(&search, segment->argv.items[i]);
        tried++;
        if (search.found.library != LIBRARY_UNKNOWN)
            break;
    }
    free(search.directories);
    free(search.python);
    return search.found;
}
