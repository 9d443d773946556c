/* cvars: the control variables. Each is set by the environment variable MPIR_CVAR_ and its name. */
#pragma once

#include "base/error.h"
#include "mpi/util/threads.h"

struct cvars {
#define CATEGORY(name, help)
#define NUMBER(field, name, initial, least, most, help) int field;
#define CHOICE(field, name, initial, choices, help) int field;
#define TEXT(field, name, initial, help) const char *field;
#include "mpi/util/cvars.table"
#undef CATEGORY
#undef NUMBER
#undef CHOICE
#undef TEXT
};

extern HIDDEN struct cvars cvars;

struct cvar {
    const char *name;
    const char *help;
    int *number; /* one of these two points into `cvars` */
    const char **text;
    const char *choices;
    int least;
    int most;
};

extern const struct cvar cvar_table[];
extern const size_t cvar_count;

/* Whether a variable of numbers or choices can have that value. */
bool cvar_allows(const struct cvar *cvar, long number);

void cvar_set_text(const struct cvar *cvar, const char *text);

/* Reads the environment, once. A value that is not allowed is an error that names it. */
int cvars_load(struct error *err);
