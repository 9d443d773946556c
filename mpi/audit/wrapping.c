/* The module that the dynamic loader consults in every process of a job under --profile; see
 * rtld-audit(7). When a process has found another MPI's library, it gets our wrappers for that ABI
 * in the library's place, and the library as their dependency. So the wrappers get whatever would
 * have gone to the library: by dlsym too, and after any profiling tool of the user's. */
#include "base/error.h"
#include "mpi/audit/dynamic_section.h"
#include "mpi/audit/freestanding.h"
#include "mpi/audit/sonames.h"
#include "pmi_wire/rank_counters.h"

#include <linux/limits.h>
#include <sys/mman.h>

#define EXPORTED __attribute__((visibility("default")))

/* What the wrappers ask for; see mpi/api/counted/Makefile.inc. */
#define PLACEHOLDER "volley-wrapped-mpi"

/* A process has one wrapped library: the first that it finds. */
static const struct known_library *wrapped;
static char library_path[PATH_MAX];
static char wrappers_path[PATH_MAX];
static const struct link_map *wrappers;

/* A loader ignores a module that claims a later version than its own. */
EXPORTED unsigned la_version(unsigned version)
{
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

static const char *wrappers_for(const struct known_library *known)
{
    if (!known || known->is_fortran)
        return NULL;
    if (known->interface == INTERFACE_MPICH)
        return "profile_mpich.so";
    return known->interface == INTERFACE_OPEN_MPI ? "profile_ompi.so" : NULL;
}

/* The loader files the wrappers under PATH, so the library needs another spelling of it. */
static void choose(const struct known_library *known, const char *path)
{
    wrapped = known;
    const char *file = string_basename(path);
    library_path[0] = '\0';
    string_append(library_path, sizeof library_path, STRINGS(path));
    library_path[file - path] = '\0';
    string_append(library_path, sizeof library_path, STRINGS("./", file));
    module_directory(WRAPPING_MODULE, wrappers_path, sizeof wrappers_path);
    string_append(wrappers_path, sizeof wrappers_path, STRINGS(wrappers_for(known)));
}

/* The loader calls this for the name that is asked for, and then for each path that it tries. */
EXPORTED char *la_objsearch(const char *name, uintptr_t *cookie UNUSED, unsigned flag UNUSED)
{
    if (string_equal(name, PLACEHOLDER))
        return library_path;
    const struct known_library *known = sonames_identify(name);
    if (!wrappers_for(known))
        return (char *)name;
    if (!wrappers && string_basename(name) != name)
        choose(known, name);
    return known == wrapped ? wrappers_path : (char *)name;
}

/* The first segment has the ELF header, the symbols and their names. */
static bool let_symbols_be_written(bool writable)
{
    const ElfW(Ehdr) *header = (const void *)wrappers->l_addr; /* NOLINT(*-no-int-to-ptr) */
    const ElfW(Phdr) *segment = (const void *)((const char *)header + header->e_phoff);
    while (segment->p_type != PT_LOAD)
        segment++;
    long usual = segment->p_flags & PF_X ? PROT_EXEC : 0;
    return system_call(SYS_mprotect, (long)header, (long)segment->p_memsz,
                       PROT_READ | (writable ? PROT_WRITE : usual), 0) >= 0;
}

/* A program may ask whether its library has a function of a later standard, and the answer must not
 * change. The loader passes over a symbol whose value is 0. */
static void hide_what_is_lacking(const struct dynamic_section *library)
{
    struct dynamic_section section;
    dynamic_section_read(wrappers, &section);
    if (!let_symbols_be_written(true))
        return;
    size_t count = section.sysv_hash[1];
    for (size_t i = 0; i < count; i++) {
        ElfW(Sym) *symbol = (ElfW(Sym) *)&section.symbols[i];
        const char *name = section.strings + symbol->st_name;
        char called[NAME_MAX];
        called[0] = '\0';
        string_append(called, sizeof called, STRINGS(*name == 'P' ? "" : "P", name));
        if (string_after(called, "PMPI") && !dynamic_section_defines(library, called))
            symbol->st_value = 0;
    }
    let_symbols_be_written(false);
}

/* The loader does not ask us about a soname that is loaded already, and takes the first object that
 * has it. The wrappers' own sonames are long enough to be overwritten. */
static void take_soname(char *soname)
{
    if (!let_symbols_be_written(true))
        return;
    size_t size = string_length(soname) + 1;
    soname[0] = '\0';
    string_append(soname, size, STRINGS(wrapped->soname));
    let_symbols_be_written(false);
}

EXPORTED unsigned la_objopen(struct link_map *map, Lmid_t lmid UNUSED, uintptr_t *cookie)
{
    *cookie = (uintptr_t)map;
    struct dynamic_section section;
    dynamic_section_read(map, &section);
    if (wrapped && string_equal(section.soname, wrappers_for(wrapped))) {
        wrappers = map;
        take_soname((char *)section.soname);
    } else if (wrappers && string_equal(map->l_name, library_path)) {
        hide_what_is_lacking(&section);
    }
    return 0;
}

/* A program may open one library to look at it, close it, and settle on another. */
EXPORTED unsigned la_objclose(uintptr_t *cookie) /* NOLINT(readability-non-const-parameter) */
{
    if (*cookie == (uintptr_t)wrappers) {
        wrappers = NULL;
        wrapped = NULL;
    }
    return 0;
}
