/* representation: how the values of a predefined type are stored, and what may be done to them. */
#pragma once

#include <float.h>

enum representation {
    AS_NOTHING,
    AS_INT8,
    AS_INT16,
    AS_INT32,
    AS_INT64,
    AS_INT128,
    AS_UINT8,
    AS_UINT16,
    AS_UINT32,
    AS_UINT64,
    AS_LOGICAL8, /* only once Fortran has said that true is not 1 */
    AS_LOGICAL16,
    AS_LOGICAL32,
    AS_LOGICAL64,
    AS_LOGICAL128,
    AS_HALF,
    AS_FLOAT,
    AS_DOUBLE,
    AS_LONG_DOUBLE,
    AS_QUAD,
    AS_HALF_COMPLEX,
    AS_FLOAT_COMPLEX,
    AS_DOUBLE_COMPLEX,
    AS_LONG_DOUBLE_COMPLEX,
    AS_QUAD_COMPLEX,
    AS_SHORT_INT,
    AS_INT_INT,
    AS_LONG_INT,
    AS_FLOAT_INT,
    AS_DOUBLE_INT,
    AS_LONG_DOUBLE_INT,
    AS_FLOAT_FLOAT,
    AS_DOUBLE_DOUBLE,
    REPRESENTATION_COUNT,
};

/* The predefined operations, grouped by the types that they apply to. */
enum op_family {
    FAMILY_ARITHMETIC = 1 << 0,
    FAMILY_ORDER = 1 << 1,
    FAMILY_LOGICAL = 1 << 2,
    FAMILY_BITWISE = 1 << 3,
    FAMILY_LOCATION = 1 << 4,
};

/* IEEE binary128. */
#if LDBL_MANT_DIG == 113
typedef long double quad;
#else
typedef __float128 quad;
#endif
