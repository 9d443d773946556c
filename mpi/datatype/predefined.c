#include "mpi/datatype/predefined.h"

#include "base/memory.h"
#include "mpi/datatype/blocks.h"
#include "mpi/datatype/dataloop.h"

#include <limits.h>
#include <sys/param.h>

/* The standard allows less than this: no operation on characters, and logical ones only on the
 * integers of C. Programs rely on other libraries' taking them. */
#define INTEGER (FAMILY_ARITHMETIC | FAMILY_ORDER | FAMILY_LOGICAL | FAMILY_BITWISE)
#define REAL (FAMILY_ARITHMETIC | FAMILY_ORDER)

#define AS_CHAR (CHAR_MIN < 0 ? AS_INT8 : AS_UINT8)

#define PRIMITIVE(handle, c_type, representation, operations, external_size)                       \
    {                                                                                              \
#handle, handle, sizeof(c_type), _Alignof(c_type), representation, operations,             \
            external_size                                                                          \
    }

/* The tables hold no addresses, so the loader has nothing to do for them. Fortran's types are
 * those of gfortran without options. */
static const struct primitive_row {
    char name[32];
    MPI_Datatype handle;
    uint8_t size;
    uint8_t alignment;
    uint8_t representation;
    uint8_t operations;
    uint8_t external_size;
} primitive_rows[] = {
    PRIMITIVE(MPI_AINT, MPI_Aint, AS_INT64, INTEGER, 8),
    PRIMITIVE(MPI_COUNT, MPI_Count, AS_INT64, INTEGER, 8),
    PRIMITIVE(MPI_OFFSET, MPI_Offset, AS_INT64, INTEGER, 8),
    PRIMITIVE(MPI_PACKED, char, AS_UINT8, 0, 1),
    PRIMITIVE(MPI_BYTE, char, AS_UINT8, FAMILY_BITWISE, 1),
    PRIMITIVE(MPI_CHAR, char, AS_CHAR, INTEGER, 1),
    PRIMITIVE(MPI_WCHAR, wchar_t, AS_UINT32, 0, 2),
    PRIMITIVE(MPI_SIGNED_CHAR, char, AS_INT8, INTEGER, 1),
    PRIMITIVE(MPI_SHORT, short, AS_INT16, INTEGER, 2),
    PRIMITIVE(MPI_INT, int, AS_INT32, INTEGER, 4),
    PRIMITIVE(MPI_LONG, long, AS_INT64, INTEGER, 4),
    PRIMITIVE(MPI_LONG_LONG_INT, long long, AS_INT64, INTEGER, 8),
    PRIMITIVE(MPI_UNSIGNED_CHAR, char, AS_UINT8, INTEGER, 1),
    PRIMITIVE(MPI_UNSIGNED_SHORT, short, AS_UINT16, INTEGER, 2),
    PRIMITIVE(MPI_UNSIGNED, int, AS_UINT32, INTEGER, 4),
    PRIMITIVE(MPI_UNSIGNED_LONG, long, AS_UINT64, INTEGER, 4),
    PRIMITIVE(MPI_UNSIGNED_LONG_LONG, long long, AS_UINT64, INTEGER, 8),
    PRIMITIVE(MPI_INT8_T, int8_t, AS_INT8, INTEGER, 1),
    PRIMITIVE(MPI_INT16_T, int16_t, AS_INT16, INTEGER, 2),
    PRIMITIVE(MPI_INT32_T, int32_t, AS_INT32, INTEGER, 4),
    PRIMITIVE(MPI_INT64_T, int64_t, AS_INT64, INTEGER, 8),
    PRIMITIVE(MPI_UINT8_T, uint8_t, AS_UINT8, INTEGER, 1),
    PRIMITIVE(MPI_UINT16_T, uint16_t, AS_UINT16, INTEGER, 2),
    PRIMITIVE(MPI_UINT32_T, uint32_t, AS_UINT32, INTEGER, 4),
    PRIMITIVE(MPI_UINT64_T, uint64_t, AS_UINT64, INTEGER, 8),
    PRIMITIVE(MPI_FLOAT, float, AS_FLOAT, REAL, 4),
    PRIMITIVE(MPI_DOUBLE, double, AS_DOUBLE, REAL, 8),
    PRIMITIVE(MPI_LONG_DOUBLE, long double, AS_LONG_DOUBLE, REAL, 16),
    PRIMITIVE(MPI_C_BOOL, bool, AS_UINT8, FAMILY_LOGICAL, 1),
    PRIMITIVE(MPI_CXX_BOOL, bool, AS_UINT8, FAMILY_LOGICAL, 1),
    PRIMITIVE(MPI_C_COMPLEX, float[2], AS_FLOAT_COMPLEX, FAMILY_ARITHMETIC, 8),
    PRIMITIVE(MPI_C_DOUBLE_COMPLEX, double[2], AS_DOUBLE_COMPLEX, FAMILY_ARITHMETIC, 16),
    PRIMITIVE(MPI_C_LONG_DOUBLE_COMPLEX, long double[2], AS_LONG_DOUBLE_COMPLEX, FAMILY_ARITHMETIC,
              32),
    PRIMITIVE(MPI_CXX_FLOAT_COMPLEX, float[2], AS_FLOAT_COMPLEX, FAMILY_ARITHMETIC, 8),
    PRIMITIVE(MPI_CXX_DOUBLE_COMPLEX, double[2], AS_DOUBLE_COMPLEX, FAMILY_ARITHMETIC, 16),
    PRIMITIVE(MPI_CXX_LONG_DOUBLE_COMPLEX, long double[2], AS_LONG_DOUBLE_COMPLEX,
              FAMILY_ARITHMETIC, 32),
    PRIMITIVE(MPI_CHARACTER, char, AS_CHAR, INTEGER, 1),
    PRIMITIVE(MPI_LOGICAL, int32_t, AS_INT32, FAMILY_LOGICAL, 4),
    PRIMITIVE(MPI_INTEGER, int32_t, AS_INT32, INTEGER, 4),
    PRIMITIVE(MPI_REAL, float, AS_FLOAT, REAL, 4),
    PRIMITIVE(MPI_DOUBLE_PRECISION, double, AS_DOUBLE, REAL, 8),
    PRIMITIVE(MPI_COMPLEX, float[2], AS_FLOAT_COMPLEX, FAMILY_ARITHMETIC, 8),
    PRIMITIVE(MPI_DOUBLE_COMPLEX, double[2], AS_DOUBLE_COMPLEX, FAMILY_ARITHMETIC, 16),
    PRIMITIVE(MPI_LOGICAL1, int8_t, AS_INT8, FAMILY_LOGICAL, 1),
    PRIMITIVE(MPI_LOGICAL2, int16_t, AS_INT16, FAMILY_LOGICAL, 2),
    PRIMITIVE(MPI_LOGICAL4, int32_t, AS_INT32, FAMILY_LOGICAL, 4),
    PRIMITIVE(MPI_LOGICAL8, int64_t, AS_INT64, FAMILY_LOGICAL, 8),
    PRIMITIVE(MPI_LOGICAL16, __int128, AS_INT128, FAMILY_LOGICAL, 16),
    PRIMITIVE(MPI_INTEGER1, int8_t, AS_INT8, INTEGER, 1),
    PRIMITIVE(MPI_INTEGER2, int16_t, AS_INT16, INTEGER, 2),
    PRIMITIVE(MPI_INTEGER4, int32_t, AS_INT32, INTEGER, 4),
    PRIMITIVE(MPI_INTEGER8, int64_t, AS_INT64, INTEGER, 8),
    PRIMITIVE(MPI_INTEGER16, __int128, AS_INT128, INTEGER, 16),
    PRIMITIVE(MPI_REAL2, uint16_t, AS_HALF, REAL, 2),
    PRIMITIVE(MPI_REAL4, float, AS_FLOAT, REAL, 4),
    PRIMITIVE(MPI_REAL8, double, AS_DOUBLE, REAL, 8),
    PRIMITIVE(MPI_REAL16, quad, AS_QUAD, REAL, 16),
    PRIMITIVE(MPI_COMPLEX4, uint16_t[2], AS_HALF_COMPLEX, FAMILY_ARITHMETIC, 4),
    PRIMITIVE(MPI_COMPLEX8, float[2], AS_FLOAT_COMPLEX, FAMILY_ARITHMETIC, 8),
    PRIMITIVE(MPI_COMPLEX16, double[2], AS_DOUBLE_COMPLEX, FAMILY_ARITHMETIC, 16),
    PRIMITIVE(MPI_COMPLEX32, quad[2], AS_QUAD_COMPLEX, FAMILY_ARITHMETIC, 32),
    /* The standard ABI has no names for these. */
    PRIMITIVE(MPIX_C_FLOAT16, uint16_t, AS_HALF, REAL, 2),
    PRIMITIVE(MPIX_BFLOAT16, uint16_t, AS_UINT16, 0, 2),
    PRIMITIVE(MPIX_C_SHORT_FLOAT_COMPLEX, uint16_t[2], AS_HALF_COMPLEX, FAMILY_ARITHMETIC, 4),
    PRIMITIVE(MPIX_CXX_SHORT_FLOAT_COMPLEX, uint16_t[2], AS_HALF_COMPLEX, FAMILY_ARITHMETIC, 4),
    {"MPI_LB", MPI_LB, 0, 1, AS_NOTHING, 0, 0},
    {"MPI_UB", MPI_UB, 0, 1, AS_NOTHING, 0, 0},
};

static const struct pair_row {
    char name[24];
    MPI_Datatype handle;
    MPI_Datatype value;
    MPI_Datatype index;
    enum representation representation;
} pair_rows[] = {
    {"MPI_SHORT_INT", MPI_SHORT_INT, MPI_SHORT, MPI_INT, AS_SHORT_INT},
    {"MPI_2INT", MPI_2INT, MPI_INT, MPI_INT, AS_INT_INT},
    {"MPI_LONG_INT", MPI_LONG_INT, MPI_LONG, MPI_INT, AS_LONG_INT},
    {"MPI_FLOAT_INT", MPI_FLOAT_INT, MPI_FLOAT, MPI_INT, AS_FLOAT_INT},
    {"MPI_DOUBLE_INT", MPI_DOUBLE_INT, MPI_DOUBLE, MPI_INT, AS_DOUBLE_INT},
    {"MPI_LONG_DOUBLE_INT", MPI_LONG_DOUBLE_INT, MPI_LONG_DOUBLE, MPI_INT, AS_LONG_DOUBLE_INT},
    {"MPI_2INTEGER", MPI_2INTEGER, MPI_INTEGER, MPI_INTEGER, AS_INT_INT},
    {"MPI_2REAL", MPI_2REAL, MPI_REAL, MPI_REAL, AS_FLOAT_FLOAT},
    {"MPI_2DOUBLE_PRECISION", MPI_2DOUBLE_PRECISION, MPI_DOUBLE_PRECISION, MPI_DOUBLE_PRECISION,
     AS_DOUBLE_DOUBLE},
    /* Only Open MPI's ABI has these. Complex numbers have no order, so no operation applies. */
    {"MPI_2COMPLEX", MPI_2COMPLEX, MPI_COMPLEX, MPI_COMPLEX, AS_NOTHING},
    {"MPI_2DOUBLE_COMPLEX", MPI_2DOUBLE_COMPLEX, MPI_DOUBLE_COMPLEX, MPI_DOUBLE_COMPLEX,
     AS_NOTHING},
};

static struct datatype primitives[COUNT_OF(primitive_rows)];

static struct pair_type {
    struct datatype type;
    struct type_blocks blocks;
    MPI_Count displacements[2];
    struct datatype *halves[2];
    struct dataloop dataloop;
    struct listed_run runs[3];
} pairs[COUNT_OF(pair_rows)];

static void define_primitive(struct datatype *type, const struct primitive_row *row)
{
    *type = (struct datatype){
        .size = row->size,
        .extent = row->size,
        .true_extent = row->size,
        .committed = true,
        .dense = true,
        .alignment = row->alignment,
        .representation = row->representation,
        .operations = row->operations,
        .elements = row->size > 0,
        .external_size = row->external_size,
        .made_of = type,
        .primitive = type,
    };
    object_predefine(&type->object, OBJECT_DATATYPE, HANDLE_NUMBER(row->handle));
}

static void lay_out_pair(struct pair_type *pair)
{
    size_t size = (size_t)pair->type.size;
    struct dataloop_step *root = &pair->dataloop.root;
    step_set_run(root, 0, size);
    if (pair->type.true_extent > pair->type.size) {
        pair->runs[1] = (struct listed_run){pair->displacements[1], (size_t)pair->halves[0]->size};
        pair->runs[2].start = size;
        root->runs = pair->runs;
        root->count = 2;
    }
}

/* As a C struct of the two. */
static void define_pair(struct pair_type *pair, const struct pair_row *row)
{
    struct datatype *value = pair->halves[0] = datatype_named(row->value);
    struct datatype *index = pair->halves[1] = datatype_named(row->index);
    uint8_t alignment = value->alignment > index->alignment ? value->alignment : index->alignment;
    pair->displacements[1] = roundup(value->size, index->alignment);
    MPI_Aint end = pair->displacements[1] + index->size;
    pair->blocks = (struct type_blocks){
        .count = 2,
        .length = 1,
        .displacements = pair->displacements,
        .types = pair->halves,
        .unit = 1,
    };
    pair->type = (struct datatype){
        .size = value->size + index->size,
        .extent = roundup(end, alignment),
        .true_extent = end,
        .committed = true,
        .dense = roundup(end, alignment) == value->size + index->size,
        .alignment = alignment,
        .representation = row->representation,
        .operations = row->representation == AS_NOTHING ? 0 : FAMILY_LOCATION,
        .elements = 2,
        .external_size = value->external_size + index->external_size,
        .made_of = &pair->type,
        .primitive = value == index ? value : NULL,
        .blocks = &pair->blocks,
        .dataloop = &pair->dataloop,
    };
    lay_out_pair(pair);
    object_predefine(&pair->type.object, OBJECT_DATATYPE, HANDLE_NUMBER(row->handle));
}

__attribute__((constructor)) static void define_datatypes(void)
{
    for (size_t i = 0; i < COUNT_OF(primitives); i++)
        define_primitive(&primitives[i], &primitive_rows[i]);
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        define_pair(&pairs[i], &pair_rows[i]);
    datatype_named(MPI_LB)->has_lb = true;
    datatype_named(MPI_UB)->has_ub = true;
}

const char *predefined_name(const struct datatype *type)
{
    for (size_t i = 0; i < COUNT_OF(primitives); i++)
        if (type == &primitives[i])
            return primitive_rows[i].name;
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (type == &pairs[i].type)
            return pair_rows[i].name;
    return "";
}

struct datatype *predefined_pair(const struct datatype *value, const struct datatype *index)
{
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (pairs[i].halves[0] == value && pairs[i].halves[1] == index && pairs[i].type.operations)
            return &pairs[i].type;
    return NULL;
}

const struct datatype *predefined_named_like(const struct datatype *type)
{
    for (size_t i = 0; type->contents && i < COUNT_OF(primitives); i++)
        if (primitives[i].representation == type->representation &&
            primitives[i].operations == type->operations &&
            primitives[i].external_size == type->external_size)
            return &primitives[i];
    return type;
}
