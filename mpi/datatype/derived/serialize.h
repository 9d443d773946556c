/* serialize: a type as bytes, from which another process of the same ABI makes one with the same
 * type map and extent. Its size follows the constructors' arguments; a type that is used twice is
 * there once. Names, attributes and contents stay behind. */
#pragma once

#include "base/buffer.h"
#include "mpi/datatype/datatype.h"

void serialized_type_append(struct buffer *out, struct datatype *type);

/* A committed type, for object_release, or NULL if BYTES is malformed. */
struct datatype *serialized_type_open(struct bytes bytes);
