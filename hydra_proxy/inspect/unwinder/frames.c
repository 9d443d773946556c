#include "hydra_proxy/inspect/unwinder/frames.h"

#include "base/text.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void frames_add(struct frames *frames, const char *function, const char *place)
{
    struct stack_frame *last = frames->count ? &frames->items[frames->count - 1] : NULL;
    if (last && text_equal(last->function, function) && text_equal(last->place, place))
        last->calls++;
    else if (frames->count < FRAMES_KEPT)
        frames->items[frames->count++] = (struct stack_frame){function, place, 1};
}

/* A node that runs C++ has the library, and we do not need it otherwise. */
static const char *demangle(const char *symbol)
{
    char *plain = text_from_bytes((struct bytes){symbol, strcspn(symbol, "@")});
    void *library = text_after(plain, "_Z") ? dlopen("libstdc++.so.6", RTLD_LAZY) : NULL;
    char *(*convert)(const char *, char *, size_t *, int *) =
        library ? dlsym(library, "__cxa_demangle") : NULL;
    char *name = convert ? convert(plain, NULL, NULL, NULL) : NULL;
    if (!name)
        return plain;
    free(plain);
    return name;
}

/* Not by the table of addresses, which clang does not write. */
static Dwarf_Die *find_unit(Dwfl_Module *module, Dwarf_Addr address, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = NULL;
    while ((unit = dwfl_module_nextcu(module, unit, bias))) {
        if (dwarf_haspc(unit, address - *bias) > 0)
            break;
    }
    return unit;
}

static const char *name_line(const char *file, Dwarf_Word line)
{
    return text_format("%s:%" PRIu64, file ? text_basename(file) : "??", line);
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &number);
    return number;
}

/* PLACE is that of ADDRESS. Returns the place in the function that is not inlined. */
static const char *add_inlined(struct frames *frames, Dwarf_Die *unit, Dwarf_Addr address,
                               const char *place)
{
    Dwarf_Files *files;
    Dwarf_Die *innermost = NULL;
    Dwarf_Die *scopes = NULL;
    if (dwarf_getsrcfiles(unit, &files, NULL) < 0 ||
        dwarf_getscopes(unit, address, &innermost) <= 0)
        return place;
    int count = dwarf_getscopes_die(innermost, &scopes);
    for (int i = 0; i < count; i++) {
        Dwarf_Die *scope = &scopes[i];
        if (dwarf_tag(scope) != DW_TAG_inlined_subroutine)
            continue;
        const char *name = dwarf_diename(scope);
        frames_add(frames, name ? name : "??", place);
        place = name_line(dwarf_filesrc(files, number_of(scope, DW_AT_call_file), NULL, NULL),
                          number_of(scope, DW_AT_call_line));
    }
    free(scopes);
    free(innermost);
    return place;
}

/* The offset is what addr2line takes. */
static const char *name_offset(Dwfl_Module *module, Dwarf_Addr address)
{
    Dwarf_Addr bias = 0;
    dwfl_module_getelf(module, &bias);
    const char *path = dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
    return text_format("%s+%#" PRIx64, text_basename(path), address - bias);
}

void frames_add_address(struct frames *frames, Dwfl *dwfl, Dwarf_Addr address, bool with_lines)
{
    Dwfl_Module *module = dwfl_addrmodule(dwfl, address);
    if (!module) {
        frames_add(frames, "??", text_format("%#" PRIx64, address));
        return;
    }
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = with_lines ? find_unit(module, address, &bias) : NULL;
    Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, address - bias) : NULL;
    int number;
    const char *place;
    if (line && dwarf_lineno(line, &number) == 0)
        place = add_inlined(frames, unit, address - bias,
                            name_line(dwarf_linesrc(line, NULL, NULL), (Dwarf_Word)number));
    else
        place = name_offset(module, address);
    const char *symbol = dwfl_module_addrname(module, address);
    frames_add(frames, symbol ? demangle(symbol) : "??", place);
}
