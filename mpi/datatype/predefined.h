/* predefined: the named datatypes. They exist from when the library is loaded. */
#pragma once

#include "mpi/datatype/datatype.h"

/* The standard's name for TYPE, or "" if it is not a named type. */
const char *predefined_name(const struct datatype *type);

/* The pair type of VALUE and INDEX, or NULL. */
struct datatype *predefined_pair(const struct datatype *value, const struct datatype *index);

/* The predefined TYPE if it has a name, and otherwise a named type that is stored alike. */
const struct datatype *predefined_named_like(const struct datatype *type);
