/* options: the tables from which the parser, --help and the manual page are all made. */
#pragma once

#include "base/buffer.h"
#include "mpiexec/options/option_values.h"

#include <stddef.h>

/* Which struct an option's offset is in. */
enum option_scope {
    SCOPE_JOB,     /* the job_config */
    SCOPE_SEGMENT, /* the segment that it stands in */
    SCOPE_ALL,     /* the segment that holds what is common to all programs */
    SCOPE_FIRST,   /* SCOPE_ALL in the first segment, SCOPE_SEGMENT in the others */
};

struct option_spec {
    const char *heading;   /* the group that begins with this option */
    const char *topic;     /* the name of that group for --help */
    const char *spellings; /* with their usual dashes, separated by ", " */
    const char *value;     /* as the help calls it; NULL for a flag */
    option_parser *parse;  /* NULL for a flag that stores `constant` in an int */
    const char *preset;    /* the value that a flag gives its parser */
    const char *setting;   /* if the target is a list of names and values: the name to add first */
    const char *same_as;   /* another option that sets the same thing, or NULL */
    const char *opposite;  /* the flag that a false variable stands for, or NULL */
    int constant;
    enum option_scope scope;
    size_t offset;
    bool optional;          /* the value may be left out */
    bool only_after_equals; /* the next word is never the value */
    bool adds_up;           /* a second value does not replace the first */
    bool joins;             /* a second value continues the list of the first */
    bool once;              /* it decides where ranks run, so a second value is an error */
    bool refused;           /* the help says why */
    const char *summary;    /* for the few options that a bare --help lists */
    const char *help;
};

/* A variable in the environment that stands for an option. */
struct option_variable {
    const char *name;
    const char *option;
    const char *prefix; /* of the value, or NULL */
};

/* Each ends with an entry that is zero. Of two variables for one thing, the later wins. */
extern const struct option_spec mpiexec_options[];
extern const struct option_variable mpiexec_variables[];

/* Takes the first spelling off *REST, which is a list as in the table. */
struct bytes options_next_spelling(struct bytes *rest);

/* Whether WORD, with one dash or two, is among SPELLINGS, which are as in the table. */
bool options_spell(const char *spellings, struct bytes word);

/* WORD has one dash or two. NULL: see ERR, which names the nearest spelling. */
const struct option_spec *options_find(struct bytes word, struct error *err);
