/* The module that the dynamic loader consults in every process of a job under --embedded-mpi; see
 * rtld-audit(7). Whenever a process asks for an MPI library, it gets ours for the same ABI, in the
 * same place among its libraries. The loader makes these calls under its lock. */
#include "base/error.h"
#include "mpi/audit/dependencies.h"
#include "mpi/audit/dynamic_section.h"
#include "mpi/audit/freestanding.h"
#include "mpi/audit/missing_symbols.h"
#include "mpi/audit/refusal.h"
#include "mpi/audit/sonames.h"
#include "pmi_wire/extensions.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

static char own_directory[PATH_MAX];
static bool has_mpi;

/* Of the objects that the program's start or one dlopen is loading now: the first that is yet to be
 * checked, and the first that may name a library which is still to come. */
static const struct link_map *unchecked;
static const struct link_map *incomplete;

/* A loader ignores a module that claims a later version than its own. */
EXPORTED unsigned la_version(unsigned version)
{
    module_directory(AUDIT_MODULE, own_directory, sizeof own_directory);
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

/* The loader calls this for the name that is asked for, and then for each path that it tries. */
EXPORTED char *la_objsearch(const char *name, uintptr_t *cookie UNUSED, unsigned flag)
{
    static char path[PATH_MAX];
    if (flag == LA_SER_ORIG)
        dependencies_note(name);
    const struct known_library *known = sonames_identify(name);
    if (!known || !known->replacement)
        return (char *)name;
    path[0] = '\0';
    string_append(path, sizeof path, STRINGS(own_directory, known->replacement));
    if (system_call(SYS_faccessat, AT_FDCWD, (long)path, R_OK, 0) < 0)
        refuse(STRINGS("it needs ", known->soname, ", which this Volley lacks"));
    return path;
}

/* The ABIs give the same names to functions that take different handles. */
static void check_interface(const struct link_map *object, const struct known_library *known)
{
    if (known->interface == INTERFACE_UNSUPPORTED)
        refuse(STRINGS("it needs ", known->soname, ", and Volley's library lacks ",
                       known->description));
    for (const struct link_map *other = object->l_prev; other; other = other->l_prev) {
        struct dynamic_section section;
        dynamic_section_read(other, &section);
        const struct known_library *earlier = sonames_find(section.soname);
        if (earlier && earlier->interface != known->interface)
            refuse(STRINGS("it needs both ", earlier->description, " (", earlier->soname, ") and ",
                           known->description, " (", known->soname, ") in one process"));
    }
}

static void check_new_objects(void)
{
    if (has_mpi && unchecked)
        missing_symbols_check(unchecked);
    unchecked = NULL;
}

/* The loader may report that it is done only after it has relocated the objects, and so has failed
 * on a missing variable with a message from each rank. So we look as soon as all are there. */
EXPORTED unsigned la_objopen(struct link_map *map, Lmid_t lmid, uintptr_t *cookie UNUSED)
{
    struct dynamic_section section;
    dynamic_section_read(map, &section);
    const struct known_library *known = sonames_find(section.soname);
    if (known) {
        check_interface(map, known);
        has_mpi = true;
    }
    dependencies_note(section.soname);
    if (lmid != LM_ID_BASE)
        dependencies_forget_all();
    if (!unchecked)
        unchecked = incomplete = map;
    while (has_mpi && incomplete && dependencies_are_loaded(incomplete))
        incomplete = incomplete->l_next;
    if (!incomplete)
        check_new_objects();
    return 0;
}

EXPORTED void la_activity(uintptr_t *cookie UNUSED, unsigned flag)
{
    if (flag == LA_ACT_DELETE) {
        dependencies_forget_all();
        unchecked = NULL;
    } else if (flag == LA_ACT_CONSISTENT) {
        check_new_objects();
    }
}
