#include "mpi/audit/missing_symbols.h"

#include "mpi/audit/dynamic_section.h"
#include "mpi/audit/freestanding.h"
#include "mpi/audit/refusal.h"
#include "mpi/audit/sonames.h"

enum {
    NAMES_SHOWN = 3,
};

static const char *const c_prefixes[] = {"MPI",   "PMPI",  "MPL_",  "OMPI_",
                                         "ompi_", "opal_", "orte_", NULL};

/* These count only if a Fortran library has been replaced. A PMPI tool has them in a C program too,
 * where nothing calls them. */
static const char *const fortran_prefixes[] = {"mpi_",    "pmpi_",   "mpix_", "__mpi_",
                                               "__pmpi_", "__ompi_", NULL};

struct search {
    const struct link_map *program;
    struct dynamic_section library; /* our C library, which has most of what is wanted */
    bool has_library;
    bool has_fortran;
    const char *missing[NAMES_SHOWN];
    size_t missing_count;
    bool has_more;
};

static const struct link_map *first_object(const struct link_map *object)
{
    while (object->l_prev)
        object = object->l_prev;
    return object;
}

static bool starts_with_any(const char *name, const char *const *prefixes)
{
    while (*prefixes && !string_after(name, *prefixes))
        prefixes++;
    return *prefixes;
}

static bool is_defined(const struct search *search, const struct link_map *user, const char *name)
{
    if (dynamic_section_defines(&search->library, name))
        return true;
    for (const struct link_map *other = search->program; other; other = other->l_next) {
        struct dynamic_section section;
        dynamic_section_read(other, &section);
        if (other != user && dynamic_section_defines(&section, name))
            return true;
    }
    return false;
}

static void note_missing(struct search *search, const char *name)
{
    for (size_t i = 0; i < search->missing_count; i++) {
        if (search->missing[i] == name)
            return;
    }
    if (search->missing_count < NAMES_SHOWN)
        search->missing[search->missing_count++] = name;
    else
        search->has_more = true;
}

static void check_relocations(struct search *search, const struct link_map *object,
                              const struct dynamic_section *section, struct relocations relocations)
{
    /* A program seems to define the variables that it copies from a library. */
    bool copies = object == search->program && !*object->l_name;
    for (size_t i = 0; i < relocations.count; i++) {
        const ElfW(Sym) *symbol = &section->symbols[ELF64_R_SYM(relocations.items[i].r_info)];
        bool is_copy = copies && ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT;
        if (ELF64_ST_BIND(symbol->st_info) != STB_GLOBAL ||
            (symbol->st_shndx != SHN_UNDEF && !is_copy))
            continue;
        const char *name = section->strings + symbol->st_name;
        bool is_of_mpi = starts_with_any(name, c_prefixes) ||
                         (search->has_fortran && starts_with_any(name, fortran_prefixes));
        if (is_of_mpi && !is_defined(search, object, name))
            note_missing(search, name);
    }
}

static void check_object(struct search *search, const struct link_map *object)
{
    struct dynamic_section section;
    dynamic_section_read(object, &section);
    check_relocations(search, object, &section, section.of_data);
    check_relocations(search, object, &section, section.of_calls);
    if (search->missing_count == 0)
        return;
    char names[REFUSAL_MAX];
    names[0] = '\0';
    for (size_t i = 0; i < search->missing_count; i++)
        string_append(names, sizeof names, STRINGS(i > 0 ? ", " : "", search->missing[i]));
    refuse(STRINGS(*object->l_name ? string_basename(object->l_name) : "it", " needs ", names,
                   search->has_more ? " and more" : "", ", which Volley's library lacks"));
}

static void find_libraries(struct search *search)
{
    search->has_library = false;
    search->has_fortran = false;
    for (const struct link_map *object = search->program; object; object = object->l_next) {
        struct dynamic_section section;
        dynamic_section_read(object, &section);
        const struct known_library *known = sonames_find(section.soname);
        search->has_fortran |= known && known->is_fortran;
        if (known && dynamic_section_defines(&section, "PMPI_Init")) {
            dynamic_section_read(object, &search->library);
            search->has_library = true;
        }
    }
}

void missing_symbols_check(const struct link_map *first)
{
    struct search search;
    search.program = first_object(first);
    search.missing_count = 0;
    search.has_more = false;
    find_libraries(&search);
    for (const struct link_map *object = first; object && search.has_library;
         object = object->l_next)
        check_object(&search, object);
}
