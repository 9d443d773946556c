/* Finds the types of Fortran's numbers by their size, or by their precision and range. */
#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/datatype/derived/contents.h"
#include "mpi/object/errors.h"

static const struct {
    int precision;
    int range;
    MPI_Datatype real;
    MPI_Datatype complex;
} real_kinds[] = {
    {FLT_DIG, -FLT_MIN_10_EXP, MPI_REAL4, MPI_COMPLEX8},
    {DBL_DIG, -DBL_MIN_10_EXP, MPI_REAL8, MPI_COMPLEX16},
    {LDBL_DIG, -LDBL_MIN_10_EXP, MPI_LONG_DOUBLE, MPI_C_LONG_DOUBLE_COMPLEX},
    {33, 4931, MPI_REAL16, MPI_COMPLEX32},
};

static const struct {
    int range;
    MPI_Datatype integer;
} integer_kinds[] = {
    {2, MPI_INTEGER1},  {4, MPI_INTEGER2},   {9, MPI_INTEGER4},
    {18, MPI_INTEGER8}, {38, MPI_INTEGER16},
};

/* Such a type is predefined but has no name, and the same arguments must give the same one. */
static struct unnamed {
    struct datatype type;
    int precision;
    int range;
    struct unnamed *next;
    struct contents contents;
    MPI_Count arguments[2];
} * unnamed_types;

static struct unnamed *create_unnamed(int combiner, int precision, int range, MPI_Datatype model)
{
    const struct datatype *named = datatype_named(model);
    struct unnamed *unnamed = memory_zeroed(1, sizeof *unnamed);
    *unnamed = (struct unnamed){
        .type = *named, .precision = precision, .range = range, .next = unnamed_types};
    struct datatype *type = &unnamed->type;
    type->made_of = type->primitive = type;
    type->name = NULL;
    type->attributes = (struct attributes){0};
    type->contents = &unnamed->contents;
    contents_init(type->contents, combiner, false, unnamed->arguments);
    if (combiner != MPI_COMBINER_F90_INTEGER)
        contents_add(type->contents, ARGUMENT_INT, precision);
    contents_add(type->contents, ARGUMENT_INT, range);
    object_init(&type->object, OBJECT_DATATYPE, NULL);
    return unnamed;
}

/* The caller holds objects_lock. */
static struct datatype *find_unnamed(int combiner, int precision, int range, MPI_Datatype model)
{
    for (struct unnamed *known = unnamed_types; known; known = known->next)
        if (known->type.contents->combiner == combiner && known->precision == precision &&
            known->range == range)
            return &known->type;
    unnamed_types = create_unnamed(combiner, precision, range, model);
    return &unnamed_types->type;
}

static int find_real(int combiner, int p, int r, struct datatype **newtype)
{
    if (p == MPI_UNDEFINED && r == MPI_UNDEFINED)
        return fail(MPI_ERR_ARG, "p and r are both MPI_UNDEFINED");
    for (size_t i = 0; i < COUNT_OF(real_kinds); i++) {
        if ((p == MPI_UNDEFINED || p <= real_kinds[i].precision) &&
            (r == MPI_UNDEFINED || r <= real_kinds[i].range)) {
            bool real = combiner == MPI_COMBINER_F90_REAL;
            *newtype =
                find_unnamed(combiner, p, r, real ? real_kinds[i].real : real_kinds[i].complex);
            return MPI_SUCCESS;
        }
    }
    return fail(MPI_ERR_ARG, "p is %d and r is %d, but no type is that precise and wide", p, r);
}

int mpi_type_create_f90_real(int p, int r, struct datatype **newtype)
{
    return find_real(MPI_COMBINER_F90_REAL, p, r, newtype);
}

int mpi_type_create_f90_complex(int p, int r, struct datatype **newtype)
{
    return find_real(MPI_COMBINER_F90_COMPLEX, p, r, newtype);
}

int mpi_type_create_f90_integer(int r, struct datatype **newtype)
{
    for (size_t i = 0; i < COUNT_OF(integer_kinds); i++) {
        if (r <= integer_kinds[i].range) {
            *newtype = find_unnamed(MPI_COMBINER_F90_INTEGER, 0, r, integer_kinds[i].integer);
            return MPI_SUCCESS;
        }
    }
    return fail(MPI_ERR_ARG, "r is %d, but no integer has that many digits", r);
}

int mpi_type_match_size(int typeclass, int size, struct datatype **datatype)
{
    const struct {
        int class;
        MPI_Datatype type;
    } sized[] = {
        {MPI_TYPECLASS_INTEGER, MPI_INTEGER1},  {MPI_TYPECLASS_INTEGER, MPI_INTEGER2},
        {MPI_TYPECLASS_INTEGER, MPI_INTEGER4},  {MPI_TYPECLASS_INTEGER, MPI_INTEGER8},
        {MPI_TYPECLASS_INTEGER, MPI_INTEGER16}, {MPI_TYPECLASS_REAL, MPI_REAL2},
        {MPI_TYPECLASS_REAL, MPI_REAL4},        {MPI_TYPECLASS_REAL, MPI_REAL8},
        {MPI_TYPECLASS_REAL, MPI_REAL16},       {MPI_TYPECLASS_COMPLEX, MPI_COMPLEX4},
        {MPI_TYPECLASS_COMPLEX, MPI_COMPLEX8},  {MPI_TYPECLASS_COMPLEX, MPI_COMPLEX16},
        {MPI_TYPECLASS_COMPLEX, MPI_COMPLEX32},
    };
    bool is_class = false;
    for (size_t i = 0; i < COUNT_OF(sized); i++) {
        is_class |= sized[i].class == typeclass;
        if (sized[i].class == typeclass && datatype_named(sized[i].type)->size == size) {
            *datatype = datatype_named(sized[i].type);
            return MPI_SUCCESS;
        }
    }
    if (!is_class)
        return fail(MPI_ERR_ARG, "typeclass is %d, which is not a class of types", typeclass);
    return fail(MPI_ERR_ARG, "size is %d, which no type of that class has", size);
}
