/* options: the table from which the parser, --help and the manual page are all made. */
#pragma once

#include "base/error.h"

#include <stddef.h>

/* Which struct an option's offset is in. */
enum option_scope {
    SCOPE_JOB,     /* the request */
    SCOPE_SEGMENT, /* the segment that it stands in */
    SCOPE_ALL,     /* the segment that lies under all others */
    SCOPE_FIRST,   /* SCOPE_ALL in the first segment, SCOPE_SEGMENT in the others */
};

/* WORDS are the option's value and all that follow it. Returns how many it took, or -1. */
typedef int option_parser(void *target, char *const *words, struct error *err);

struct option_spec {
    const char *heading;   /* the group that begins with this option */
    const char *spellings; /* with their usual dashes, separated by ", " */
    const char *value;     /* as the help calls it; NULL for a flag */
    const char *variable;  /* in the environment, which gives the default */
    option_parser *parse;  /* NULL for a flag, which stores `constant` in an int */
    int constant;
    const char *setting; /* if the target is a list of names and values: the name to add first */
    enum option_scope scope;
    size_t offset;
    const char *help;
};

/* Ends with an entry that has no spellings. */
extern const struct option_spec mpiexec_options[];
