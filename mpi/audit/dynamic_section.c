#include "mpi/audit/dynamic_section.h"

#include "mpi/audit/freestanding.h"

#include <fcntl.h>

enum {
    SEGMENTS_READ = 24,
    ENTRIES_READ = 128,
};

/* 0 if there is no such entry. */
static ElfW(Xword) value_of(const ElfW(Dyn) * entry, ElfW(Sxword) tag)
{
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* The loader adds the base address in place, unless the section is read-only. */
static const void *address_of(const struct link_map *object, ElfW(Sxword) tag)
{
    ElfW(Addr) address = value_of(object->l_ld, tag);
    if (address && address < object->l_addr)
        address += object->l_addr;
    return (const void *)address; // NOLINT(performance-no-int-to-ptr)
}

void dynamic_section_read(const struct link_map *object, struct dynamic_section *section)
{
    const ElfW(Dyn) *entries = object->l_ld;
    section->strings = address_of(object, DT_STRTAB);
    section->soname = section->strings + value_of(entries, DT_SONAME);
    section->symbols = address_of(object, DT_SYMTAB);
    section->gnu_hash = address_of(object, DT_GNU_HASH);
    section->sysv_hash = address_of(object, DT_HASH);

    size_t relative = value_of(entries, DT_RELACOUNT);
    section->of_data.items = (const ElfW(Rela) *)address_of(object, DT_RELA) + relative;
    section->of_data.count = value_of(entries, DT_RELASZ) / sizeof(ElfW(Rela)) - relative;
    section->of_calls.items = address_of(object, DT_JMPREL);
    section->of_calls.count = value_of(entries, DT_PLTRELSZ) / sizeof(ElfW(Rela));
}

static bool is_definition(const struct dynamic_section *section, size_t index, const char *name)
{
    const ElfW(Sym) *symbol = &section->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && string_equal(section->strings + symbol->st_name, name);
}

uint32_t dynamic_section_hash(const char *name)
{
    uint32_t hash = 5381;
    for (; *name; name++)
        hash = hash * 33 + (unsigned char)*name;
    return hash;
}

/* The table has a header, a Bloom filter, the buckets, and the hash of each symbol from the first
 * that is hashed. An odd hash ends a chain. */
static bool is_in_gnu_hash(const struct dynamic_section *section, const char *name)
{
    const uint32_t *table = section->gnu_hash;
    uint32_t bucket_count = table[0];
    uint32_t first_hashed = table[1];
    const uint32_t *buckets = table + 4 + table[2] * (sizeof(ElfW(Addr)) / sizeof *table);
    const uint32_t *hashes = buckets + bucket_count;
    uint32_t bucket = dynamic_section_hash(name) % bucket_count;
    for (uint32_t index = buckets[bucket]; index != 0; index++) {
        if (is_definition(section, index, name))
            return true;
        if (hashes[index - first_hashed] & 1)
            break;
    }
    return false;
}

bool dynamic_section_defines(const struct dynamic_section *section, const char *name)
{
    if (section->gnu_hash)
        return is_in_gnu_hash(section, name);
    /* Few objects have only the older table, whose second word counts the symbols. */
    for (size_t index = 0; section->sysv_hash && index < section->sysv_hash[1]; index++) {
        if (is_definition(section, index, name))
            return true;
    }
    return false;
}

/* Returns how many items of that SIZE were read. */
static size_t read_at(long fd, ElfW(Off) offset, void *items, size_t size, size_t count)
{
    long got = system_call(SYS_pread64, fd, (long)items, (long)(size * count), (long)offset);
    return got < 0 ? 0 : (size_t)got / size;
}

/* NOLINTBEGIN(clang-analyzer-core.*): it does not see that a system call fills the buffers. */
static bool read_soname(long fd, char *soname, size_t size)
{
    ElfW(Ehdr) header;
    if (!read_at(fd, 0, &header, sizeof header, 1) ||
        !string_after((const char *)header.e_ident, ELFMAG) ||
        header.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    ElfW(Phdr) segments[SEGMENTS_READ];
    size_t wanted = header.e_phnum < SEGMENTS_READ ? header.e_phnum : SEGMENTS_READ;
    size_t count = read_at(fd, header.e_phoff, segments, sizeof *segments, wanted);

    ElfW(Dyn) entries[ENTRIES_READ + 1];
    size_t entry_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (segments[i].p_type == PT_DYNAMIC)
            entry_count = read_at(fd, segments[i].p_offset, entries, sizeof *entries, ENTRIES_READ);
    }
    entries[entry_count].d_tag = DT_NULL;

    ElfW(Addr) address = value_of(entries, DT_STRTAB) + value_of(entries, DT_SONAME);
    size_t length = 0;
    for (size_t i = 0; i < count; i++) {
        ElfW(Addr) offset = address - segments[i].p_vaddr;
        if (segments[i].p_type == PT_LOAD && offset < segments[i].p_filesz)
            length = read_at(fd, segments[i].p_offset + offset, soname, 1, size - 1);
    }
    soname[length] = '\0';
    return value_of(entries, DT_SONAME) != 0;
}
/* NOLINTEND(clang-analyzer-core.*) */

bool dynamic_section_read_soname(const char *path, char *soname, size_t size)
{
    long fd = system_call(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC, 0);
    if (fd < 0)
        return false;
    bool found = read_soname(fd, soname, size);
    system_call(SYS_close, fd, 0, 0, 0);
    return found;
}
