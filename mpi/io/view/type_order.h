/* type_order: whether a type's data goes forward, as that of an etype or a filetype must. */
#pragma once

#include "mpi/datatype/datatype.h"

/* From best to worst. */
enum type_order {
    ORDER_ASCENDS,
    ORDER_OVERLAPS, /* a part begins inside the one before it */
    ORDER_DESCENDS, /* a part begins before the one before it, or before 0 */
};

/* Takes time for each of the constructors' arguments, and not for each element. */
enum type_order order_of(struct datatype *type);
