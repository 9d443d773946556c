#include "mpi/util/cvars.h"

#include "base/memory.h"
#include "base/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

struct cvars cvars = {
#define CATEGORY(name, help)
#define NUMBER(field, name, initial, least, most, help) .field = (initial),
#define CHOICE(field, name, initial, choices, help) .field = (initial),
#define TEXT(field, name, initial, help) .field = (initial),
#include "mpi/util/cvars.table"
#undef CATEGORY
#undef NUMBER
#undef CHOICE
#undef TEXT
};

const struct cvar cvar_table[] = {
#define CATEGORY(name, help)
#define NUMBER(field, name, initial, least, most, help)                                            \
    {name, help, &cvars.field, NULL, NULL, least, most},
#define CHOICE(field, name, initial, choices, help) {name, help, &cvars.field, NULL, choices, 0, 0},
#define TEXT(field, name, initial, help) {name, help, NULL, &cvars.field, NULL, 0, 0},
#include "mpi/util/cvars.table"
#undef CATEGORY
#undef NUMBER
#undef CHOICE
#undef TEXT
};

const size_t cvar_count = COUNT_OF(cvar_table);

bool cvar_allows(const struct cvar *cvar, long number)
{
    long most = cvar->most;
    for (const char *letter = cvar->choices; letter && *letter; letter++)
        most += *letter == ',';
    return number >= cvar->least && number <= most;
}

void cvar_set_text(const struct cvar *cvar, const char *text)
{
    static char *copies[COUNT_OF(cvar_table)];
    text_replace(&copies[cvar - cvar_table], text);
    *cvar->text = copies[cvar - cvar_table];
}

static int set_choice(const struct cvar *cvar, const char *value, struct error *err)
{
    struct bytes rest = bytes_of(cvar->choices);
    for (int position = 0; rest.len > 0; position++) {
        if (bytes_equal(bytes_split(&rest, ','), bytes_of(value))) {
            *cvar->number = position;
            return 0;
        }
    }
    return error_set(err, "it must be one of %s", cvar->choices);
}

/* As MPICH's, a switch also takes words. */
static bool read_switch(const char *value, long *number)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(value, words[i]) == 0) {
            *number = (long)i % 2;
            return true;
        }
    }
    return false;
}

static int set_number(const struct cvar *cvar, const char *value, struct error *err)
{
    char *end;
    long number = strtol(value, &end, 10);
    bool valid = !*end || (cvar->most == 1 && read_switch(value, &number));
    if (!valid || !cvar_allows(cvar, number))
        return error_set(err, "it must be a number from %d to %d", cvar->least, cvar->most);
    *cvar->number = (int)number;
    return 0;
}

static int set(const struct cvar *cvar, const char *value, struct error *err)
{
    if (cvar->number)
        return cvar->choices ? set_choice(cvar, value, err) : set_number(cvar, value, err);
    cvar_set_text(cvar, value);
    return 0;
}

/* SETTING is NAME=VALUE. Names that only MPICH knows are passed over, and its CH4_ is optional. */
static int apply(const char *setting, struct error *err)
{
    struct bytes value = bytes_of(text_after(setting, "CH4_") ? setting + strlen("CH4_") : setting);
    struct bytes name = bytes_split(&value, '=');
    for (size_t i = 0; i < cvar_count && value.len > 0; i++)
        if (bytes_equal(name, bytes_of(cvar_table[i].name)))
            return set(&cvar_table[i], value.data, err);
    return 0;
}

int cvars_load(struct error *err)
{
    static bool loaded;
    for (char **entry = environ; !loaded && entry && *entry; entry++) {
        const char *setting = text_after(*entry, "MPIR_CVAR_");
        if (setting && apply(setting, err) < 0)
            return error_prefix(err, "%s", text_excerpt(bytes_of(*entry)).text);
    }
    loaded = true;
    return 0;
}
