/* mca: the MCA parameters of Open MPI that bear on its launcher, and what each means here. All
 * others only reach the ranks. Where their values come from is left to mca_sources.h. */
#pragma once

#include "mpiexec/options/parser.h"

enum mca_origin {
    MCA_FROM_FILE,
    MCA_FROM_ENVIRONMENT,
    MCA_FROM_COMMAND_LINE,
};

/* A value for a parameter. */
struct mca_setting {
    const struct mca_parameter *parameter;
    char *value;
    char *source; /* for messages */
    enum mca_origin origin;
};

typedef int mca_action(struct parser *parser, const struct mca_setting *setting, struct error *err);

/* A row has one of `option`, `act` and `refusal`. */
struct mca_parameter {
    const char *names; /* without OMPI_MCA_ or PRTE_MCA_, separated by ", " */
    const char *option;
    const char *prefix; /* of the option's value, or NULL */
    const char *preset; /* the option's value, if the parameter is only true or false */
    mca_action *act;
    const char *refusal; /* what to do instead. A false value is accepted */
    const char *unset;   /* a value that means the same as none, or NULL */
};

/* Ends with an entry that is zero. */
extern const struct mca_parameter mca_parameters[];

const struct mca_parameter *mca_find(struct bytes name); /* or NULL */
bool mca_is_unset(const struct mca_parameter *parameter, const char *value);
int mca_apply(struct parser *parser, const struct mca_setting *setting, struct error *err);
