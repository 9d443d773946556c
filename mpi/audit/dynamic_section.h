/* dynamic_section: reads an ELF object's dynamic section, in memory or in its file. */
#pragma once

#include <link.h>
#include <stdbool.h>

struct relocations {
    const ElfW(Rela) * items;
    size_t count;
};

struct dynamic_section {
    const char *strings;
    const char *soname; /* empty if there is none */
    const ElfW(Sym) * symbols;
    const uint32_t *gnu_hash;
    const Elf_Symndx *sysv_hash;
    struct relocations of_data; /* without the relative ones, which name no symbol */
    struct relocations of_calls;
};

/* The object need not have been relocated. */
void dynamic_section_read(const struct link_map *object, struct dynamic_section *section);

/* That of DT_GNU_HASH. */
uint32_t dynamic_section_hash(const char *name);

bool dynamic_section_defines(const struct dynamic_section *section, const char *name);

/* False unless PATH is a shared library of our own ELF class that has a soname. */
bool dynamic_section_read_soname(const char *path, char *soname, size_t size);
