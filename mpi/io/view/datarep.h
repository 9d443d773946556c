/* datarep: data representations, and what a datatype looks like in a file that has one. */
#pragma once

#include "base/table.h"
#include "mpi/datatype/datatype.h"
#include "mpi/io/disk/fault.h"
#include "mpi/object/abi.h"

/* It lasts as long as the process. */
struct datarep {
    const char *name;
    enum {
        DATAREP_NATIVE,
        DATAREP_EXTERNAL32,
        DATAREP_USER,
    } kind;
    struct counted_function reader; /* without a function, bytes are copied */
    struct counted_function writer;
    user_function *extent;
    void *state;
    const struct datarep *next;
};

/* NULL if there is none of that name. */
const struct datarep *datarep_find(const char *name);

/* What a type, and those that it is made of, look like in the file. These forms are types of bytes.
 * Displacements that count in extents are scaled, and those given in bytes stay. */
struct translation {
    const struct datarep *datarep;
    struct table forms;
    struct fault *fault;
};

/* For a DATAREP that is not native. Needs translation_free, also after a failure. */
int translation_make(struct translation *translation, const struct datarep *datarep,
                     struct datatype *type, struct fault *fault);
struct datatype *translation_form(const struct translation *translation,
                                  const struct datatype *type);
void translation_free(struct translation *translation);

/* The file's form of TYPE, committed and retained. NULL: see FAULT. */
struct datatype *datarep_form(const struct datarep *datarep, struct datatype *type,
                              struct fault *fault);
