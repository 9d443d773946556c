#include "mpi/audit/dependencies.h"

#include "mpi/audit/dynamic_section.h"

enum {
    NAMES_MAX = 1024,
};

static uint32_t hashes[NAMES_MAX];
static size_t count;

static bool is_noted(const char *name)
{
    uint32_t hash = dynamic_section_hash(name);
    for (size_t i = 0; i < count; i++) {
        if (hashes[i] == hash)
            return true;
    }
    return false;
}

void dependencies_note(const char *name)
{
    if (count < NAMES_MAX && !is_noted(name))
        hashes[count++] = dynamic_section_hash(name);
}

void dependencies_forget_all(void)
{
    count = 0;
}

bool dependencies_are_loaded(const struct link_map *object)
{
    struct dynamic_section section;
    dynamic_section_read(object, &section);
    for (const ElfW(Dyn) *entry = object->l_ld; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_NEEDED && !is_noted(section.strings + entry->d_un.d_val))
            return false;
    }
    return true;
}
