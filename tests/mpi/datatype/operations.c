/* Every predefined operation on every type, against plain C. */
#include "tests/mpi/datatype/model.h"

#include <complex.h>
#include <float.h>
#include <string.h>

#if LDBL_MANT_DIG == 113
typedef long double quad;
#else
typedef __float128 quad;
#endif

/* Enough for several vectors of the narrowest type and a remainder. */
enum {
    LENGTH = 64 * 2 + 13
};

/* Reduces copies that lie at odd addresses, and leaves the result in INOUT. */
static void reduce_unaligned(const void *in, void *inout, size_t bytes, MPI_Datatype type,
                             MPI_Op op)
{
    unsigned char *left = (unsigned char *)case_allocate(bytes + 1, 1) + 1;
    unsigned char *right = (unsigned char *)case_allocate(bytes + 4, 1) + 3;
    memcpy(left, in, bytes);
    memcpy(right, inout, bytes);
    right[-1] = right[bytes] = GAP;
    MPI_Reduce_local(left, right, LENGTH, type, op);
    CHECK(memcmp(left, in, bytes) == 0);
    CHECK(right[-1] == GAP && right[bytes] == GAP);
    memcpy(inout, right, bytes);
}

/* Of any size, and often zero or with zeroes in its low bytes. */
static unsigned __int128 random_integer(void)
{
    unsigned __int128 value = 0;
    for (int i = 0; i < 4; i++)
        value = value << 32 | random_below(UINT32_MAX);
    if (random_below(4) == 0)
        return 0;
    return random_below(4) ? value : value << 8 * random_below(16);
}

/* Sums and products of these are exact in every type. */
static float random_real(void)
{
    return ((float)random_below(33) - 16) / 4;
}

#define CHECK_OP(c_type, op, draw, expected)                                                       \
    do {                                                                                           \
        c_type in[LENGTH], old[LENGTH], out[LENGTH];                                               \
        memset(in, 0, sizeof in);                                                                  \
        for (int i = 0; i < LENGTH; i++) {                                                         \
            in[i] = (c_type)(draw);                                                                \
            out[i] = old[i] = (c_type)(draw);                                                      \
        }                                                                                          \
        reduce_unaligned(in, out, sizeof in, type, op);                                            \
        for (int i = 0; i < LENGTH; i++) {                                                         \
            c_type a = in[i], b = old[i];                                                          \
            CHECK(out[i] == (c_type)(expected));                                                   \
        }                                                                                          \
    } while (0)

#define DEFINE_INTEGER(name, c_type)                                                               \
    static void logical_##name(MPI_Datatype type)                                                  \
    {                                                                                              \
        CHECK_OP(c_type, MPI_LAND, random_integer(), a &&b);                                       \
        CHECK_OP(c_type, MPI_LOR, random_integer(), a || b);                                       \
        CHECK_OP(c_type, MPI_LXOR, random_integer(), !a != !b);                                    \
    }                                                                                              \
    static void bitwise_##name(MPI_Datatype type)                                                  \
    {                                                                                              \
        CHECK_OP(c_type, MPI_BAND, random_integer(), a &b);                                        \
        CHECK_OP(c_type, MPI_BOR, random_integer(), a | b);                                        \
        CHECK_OP(c_type, MPI_BXOR, random_integer(), a ^ b);                                       \
    }                                                                                              \
    static void integer_##name(MPI_Datatype type)                                                  \
    {                                                                                              \
        CHECK_OP(c_type, MPI_SUM, random_integer(), (unsigned __int128)a + b);                     \
        CHECK_OP(c_type, MPI_PROD, random_integer(), (unsigned __int128)a *b);                     \
        CHECK_OP(c_type, MPI_MIN, random_integer(), a < b ? a : b);                                \
        CHECK_OP(c_type, MPI_MAX, random_integer(), a > b ? a : b);                                \
        logical_##name(type);                                                                      \
        bitwise_##name(type);                                                                      \
    }

#define DEFINE_REAL(name, c_type)                                                                  \
    static void real_##name(MPI_Datatype type)                                                     \
    {                                                                                              \
        CHECK_OP(c_type, MPI_SUM, random_real(), a + b);                                           \
        CHECK_OP(c_type, MPI_PROD, random_real(), a *b);                                           \
        CHECK_OP(c_type, MPI_MIN, random_real(), a < b ? a : b);                                   \
        CHECK_OP(c_type, MPI_MAX, random_real(), a > b ? a : b);                                   \
    }

#define DEFINE_COMPLEX(name, c_type)                                                               \
    static void complex_##name(MPI_Datatype type)                                                  \
    {                                                                                              \
        CHECK_OP(c_type, MPI_SUM, random_real() + random_real() * I, a + b);                       \
        CHECK_OP(c_type, MPI_PROD, random_real() + random_real() * I, a * b);                      \
    }

DEFINE_INTEGER(8, int8_t)
DEFINE_INTEGER(16, int16_t)
DEFINE_INTEGER(32, int32_t)
DEFINE_INTEGER(64, int64_t)
DEFINE_INTEGER(128, __int128)
DEFINE_INTEGER(u8, uint8_t)
DEFINE_INTEGER(u16, uint16_t)
DEFINE_INTEGER(u32, uint32_t)
DEFINE_INTEGER(u64, uint64_t)
DEFINE_REAL(float, float)
DEFINE_REAL(double, double)
DEFINE_REAL(long, long double)
DEFINE_REAL(quad, quad)
DEFINE_COMPLEX(float, float complex)
DEFINE_COMPLEX(double, double complex)
DEFINE_COMPLEX(long, long double complex)

CASE(operations_agree_with_c, 1)
{
    const struct {
        void (*check)(MPI_Datatype type);
        MPI_Datatype types[7];
    } rows[] = {
        {integer_8, {MPI_SIGNED_CHAR, MPI_INT8_T, MPI_INTEGER1}},
        {integer_16, {MPI_SHORT, MPI_INT16_T, MPI_INTEGER2}},
        {integer_32, {MPI_INT, MPI_INT32_T, MPI_INTEGER, MPI_INTEGER4}},
        {integer_64,
         {MPI_LONG, MPI_LONG_LONG, MPI_INT64_T, MPI_INTEGER8, MPI_AINT, MPI_OFFSET, MPI_COUNT}},
        {integer_128, {MPI_INTEGER16}},
        {integer_u8, {MPI_UNSIGNED_CHAR, MPI_UINT8_T}},
        {integer_u16, {MPI_UNSIGNED_SHORT, MPI_UINT16_T}},
        {integer_u32, {MPI_UNSIGNED, MPI_UINT32_T}},
        {integer_u64, {MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT64_T}},
        {(char)-1 < 0 ? integer_8 : integer_u8, {MPI_CHAR}},
        {bitwise_u8, {MPI_BYTE}},
        {logical_8, {MPI_C_BOOL, MPI_CXX_BOOL, MPI_LOGICAL1}},
        {logical_16, {MPI_LOGICAL2}},
        {logical_32, {MPI_LOGICAL, MPI_LOGICAL4}},
        {logical_64, {MPI_LOGICAL8}},
        {logical_128, {MPI_LOGICAL16}},
        {real_float, {MPI_FLOAT, MPI_REAL, MPI_REAL4}},
        {real_double, {MPI_DOUBLE, MPI_DOUBLE_PRECISION, MPI_REAL8}},
        {real_long, {MPI_LONG_DOUBLE}},
        {real_quad, {MPI_REAL16}},
        {complex_float, {MPI_C_FLOAT_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_COMPLEX, MPI_COMPLEX8}},
        {complex_double,
         {MPI_C_DOUBLE_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_DOUBLE_COMPLEX, MPI_COMPLEX16}},
        {complex_long, {MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX}},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        for (size_t j = 0; j < COUNT_OF(rows[i].types) && rows[i].types[j]; j++)
            rows[i].check(rows[i].types[j]);
}

static unsigned reduce_halves(MPI_Op op, uint16_t a, uint16_t b)
{
    MPI_Reduce_local(&a, &b, 1, MPI_REAL2, op);
    return b;
}

CASE(types_that_c_lacks_are_reduced_too, 1)
{
    CHECK_EQUAL(reduce_halves(MPI_SUM, 0x3c00, 0x4000), 0x4200);  /* 1 + 2 */
    CHECK_EQUAL(reduce_halves(MPI_SUM, 0x6800, 0x3c00), 0x6800);  /* 2048 + 1, to even */
    CHECK_EQUAL(reduce_halves(MPI_SUM, 0x6801, 0x3c00), 0x6802);  /* 2050 + 1, to even */
    CHECK_EQUAL(reduce_halves(MPI_SUM, 0x03ff, 0x0001), 0x0400);  /* out of the subnormals */
    CHECK_EQUAL(reduce_halves(MPI_SUM, 0x7bff, 0x4c00), 0x7c00);  /* 65504 + 16 overflows */
    CHECK_EQUAL(reduce_halves(MPI_PROD, 0xc000, 0x3800), 0xbc00); /* -2 * 0.5 */
    CHECK_EQUAL(reduce_halves(MPI_MIN, 0xc000, 0x3800), 0xc000);
    for (unsigned half = 0; half <= 0x7c00; half++)
        CHECK_EQUAL(reduce_halves(MPI_MAX, (uint16_t)half, 0xfc00), half);

    uint16_t halves[] = {0x3c00, 0x4000};
    MPI_Reduce_local((uint16_t[]){0x4200, 0x4400}, halves, 1, MPI_COMPLEX4, MPI_PROD);
    CHECK(halves[0] == 0xc500 && halves[1] == 0x4900); /* (1 + 2i)(3 + 4i) = -5 + 10i */
    quad quads[] = {1, 2};
    MPI_Reduce_local((quad[]){3, 4}, quads, 1, MPI_COMPLEX32, MPI_PROD);
    MPI_Reduce_local((quad[]){0x1p-100, 1}, quads, 1, MPI_COMPLEX32, MPI_SUM);
    CHECK(quads[0] + 5 == 0x1p-100 && quads[1] == 11);
}

#define CHECK_PAIRS(type, value_type, index_type, op, beats)                                       \
    do {                                                                                           \
        struct {                                                                                   \
            value_type value;                                                                      \
            index_type index;                                                                      \
        } in[LENGTH], out[LENGTH], expected[LENGTH];                                               \
        memset(in, 0, sizeof in);                                                                  \
        memset(out, GAP, sizeof out);                                                              \
        for (int i = 0; i < LENGTH; i++) {                                                         \
            in[i].value = (value_type)((int)random_below(3) - 1);                                  \
            in[i].index = (index_type)((int)random_below(100) - 9);                                \
            expected[i].value = out[i].value = (value_type)((int)random_below(3) - 1);             \
            expected[i].index = out[i].index = (index_type)random_below(100);                      \
            if (in[i].value beats out[i].value ||                                                  \
                (in[i].value == out[i].value && in[i].index < out[i].index))                       \
                expected[i] = in[i];                                                               \
        }                                                                                          \
        reduce_unaligned(in, out, sizeof in, type, op);                                            \
        for (int i = 0; i < LENGTH; i++)                                                           \
            CHECK(out[i].value == expected[i].value && out[i].index == expected[i].index);         \
        if (sizeof *out > sizeof out->value + sizeof out->index)                                   \
            CHECK(memchr(out, GAP, sizeof *out));                                                  \
    } while (0)

#define CHECK_LOCATIONS(type, value_type, index_type)                                              \
    CHECK_PAIRS(type, value_type, index_type, MPI_MINLOC, <);                                      \
    CHECK_PAIRS(type, value_type, index_type, MPI_MAXLOC, >)

CASE(locations_prefer_the_lower_index_and_keep_the_padding, 1)
{
    CHECK_LOCATIONS(MPI_SHORT_INT, short, int);
    CHECK_LOCATIONS(MPI_2INT, int, int);
    CHECK_LOCATIONS(MPI_LONG_INT, long, int);
    CHECK_LOCATIONS(MPI_FLOAT_INT, float, int);
    CHECK_LOCATIONS(MPI_DOUBLE_INT, double, int);
    CHECK_LOCATIONS(MPI_LONG_DOUBLE_INT, long double, int);
    CHECK_LOCATIONS(MPI_2INTEGER, int, int);
    CHECK_LOCATIONS(MPI_2REAL, float, float);
    CHECK_LOCATIONS(MPI_2DOUBLE_PRECISION, double, double);
}

/* Every byte of the operands is one of four. */
static void check_short_vectors(MPI_Datatype type, MPI_Op op, const unsigned char choices[4])
{
    MPI_Aint lb, extent;
    MPI_Type_get_extent(type, &lb, &extent);
    size_t bytes = LENGTH * (size_t)extent;
    unsigned char *in = case_allocate(4, bytes);
    unsigned char *old = in + bytes, *whole = old + bytes, *part = whole + bytes;
    for (size_t i = 0; i < 2 * bytes; i++)
        in[i] = choices[random_below(4)];
    MPI_Reduce_local(in, memcpy(whole, old, bytes), LENGTH, type, op);
    for (int count = 0; count < LENGTH; count++) {
        size_t done = count * (size_t)extent;
        MPI_Reduce_local(in, memcpy(part, old, bytes), count, type, op);
        CHECK(memcmp(part, whole, done) == 0 && memcmp(part + done, old + done, bytes - done) == 0);
    }
}

CASE(an_element_has_the_same_bits_in_a_vector_of_any_length, 1)
{
    const unsigned char finite[] = {0x3e, 0x3f, 0x40, 0x40};
    const unsigned char unordered[] = {0x00, 0x00, 0xff, 0xff}; /* which make zeroes and NaNs */
    const MPI_Datatype numbers[] = {MPI_SIGNED_CHAR, MPI_SHORT,           MPI_FLOAT,
                                    MPI_DOUBLE,      MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        check_short_vectors(numbers[i], MPI_SUM, finite);
        check_short_vectors(numbers[i], MPI_PROD, finite);
    }
    check_short_vectors(MPI_FLOAT, MPI_MIN, unordered);
    check_short_vectors(MPI_DOUBLE, MPI_MAX, unordered);
    const MPI_Datatype pairs[] = {MPI_2INT, MPI_FLOAT_INT, MPI_DOUBLE_INT, MPI_LONG_INT,
                                  MPI_2DOUBLE_PRECISION};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        check_short_vectors(pairs[i], MPI_MAXLOC, finite);
        check_short_vectors(pairs[i], MPI_MINLOC, unordered);
    }
}
