/* These are written with the compiler's vector types, so they do not depend on its optimiser. */
#include "mpi/datatype/instructions.h"
#include "mpi/datatype/op/kernels.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and attributes */

/* A comparison of vectors gives integers with all bits set where it holds. */
#define CHOOSE(mask, a, b) (((mask) & (__typeof__(mask))(a)) | (~(mask) & (__typeof__(mask))(b)))

#define DO_SUM(a, b) ((a) + (b))
#define DO_PROD(a, b) ((a) * (b))
#define DO_MIN(a, b) CHOOSE((a) < (b), a, b)
#define DO_MAX(a, b) CHOOSE((a) > (b), a, b)
#define DO_LAND(a, b) (((a) != 0) & ((b) != 0) & 1)
#define DO_LOR(a, b) ((((a) | (b)) != 0) & 1)
#define DO_LXOR(a, b) ((((a) != 0) ^ ((b) != 0)) & 1)
#define DO_BAND(a, b) ((a) & (b))
#define DO_BOR(a, b) ((a) | (b))
#define DO_BXOR(a, b) ((a) ^ (b))

/* Complex numbers and pairs take two lanes each. LANES numbers those of a vector. */
static const int32_t lanes_32[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
static const int64_t lanes_64[] = {0, 1, 2, 3, 4, 5, 6, 7};
#define DECLARE_LANES(a)                                                                           \
    __typeof__((a) < (a)) lanes;                                                                   \
    memcpy(&lanes, sizeof(a)[0] == 4 ? (const void *)lanes_32 : lanes_64, sizeof lanes)

#ifdef __clang__
#define SHUFFLE __builtin_shufflevector
#else
#define SHUFFLE __builtin_shuffle
#endif
#define FIRSTS(a) SHUFFLE(a, lanes & ~1)
#define SECONDS(a) SHUFFLE(a, lanes | 1)

/* The products are statements of their own, so that no compiler fuses one with the sum. */
#define DO_COMPLEX_PROD(a, b)                                                                      \
    __extension__({                                                                                \
        DECLARE_LANES(a);                                                                          \
        __typeof__(a) by_real = FIRSTS(a) * (b);                                                   \
        __typeof__(a) by_imaginary = SECONDS(a) * SHUFFLE(b, lanes ^ 1);                           \
        by_real + (__typeof__(a))CHOOSE((lanes & 1) == 0, -by_imaginary, by_imaginary);            \
    })

/* Of equal values, the lower index wins. INDICES is the type of a vector of those. */
#define LOCATE(a, b, beats, indices)                                                               \
    __extension__({                                                                                \
        DECLARE_LANES(a);                                                                          \
        __typeof__(lanes) is_lower = (indices)SECONDS(a) < (indices)SECONDS(b);                    \
        CHOOSE((FIRSTS(a) beats FIRSTS(b)) | ((FIRSTS(a) == FIRSTS(b)) & is_lower), a, b);         \
    })

#define DO_MINLOC(a, b) LOCATE(a, b, <, __typeof__(a))
#define DO_MAXLOC(a, b) LOCATE(a, b, >, __typeof__(a))
#define DO_MINLOC_BY_INT(a, b) LOCATE(a, b, <, __typeof__(lanes))
#define DO_MAXLOC_BY_INT(a, b) LOCATE(a, b, >, __typeof__(lanes))

/* For the WIDTH bytes from AT on. */
#define STEP(op, type, width, at)                                                                  \
    {                                                                                              \
        typedef type vector __attribute__((vector_size(width)));                                   \
        vector a, b;                                                                               \
        memcpy(&a, (const char *)left + (at), width);                                              \
        memcpy(&b, (const char *)right + (at), width);                                             \
        a = (vector)DO_##op(a, b);                                                                 \
        memcpy((char *)out + (at), &a, width);                                                     \
    }

/* An element has PARTS of TYPE. */
#define FUNCTION(name, attributes, op, type, width, parts)                                         \
    attributes static void name(const void *left, const void *right, void *out, size_t count)      \
    {                                                                                              \
        size_t size = count * (parts) * sizeof(type);                                              \
        size_t done = 0;                                                                           \
        for (; size - done >= 2 * (size_t)(width); done += 2 * (size_t)(width)) {                  \
            STEP(op, type, width, done)                                                            \
            STEP(op, type, width, done + (width))                                                  \
        }                                                                                          \
        if (size - done >= (width)) {                                                              \
            STEP(op, type, width, done)                                                            \
            done += (width);                                                                       \
        }                                                                                          \
        for (; (width) > 16 && size - done >= 16; done += 16)                                      \
            STEP(op, type, 16, done)                                                               \
        for (; done < size; done += (parts) * sizeof(type))                                        \
            STEP(op, type, (parts) * sizeof(type), done)                                           \
    }

/* Signed integers share the unsigned kernels where they can, which also makes overflow wrap. */
#define INTEGER_KERNELS(OWN, SHARED, bits)                                                         \
    SHARED(SUM, bits)                                                                              \
    SHARED(PROD, bits)                                                                             \
    SHARED(LAND, bits)                                                                             \
    SHARED(LOR, bits)                                                                              \
    SHARED(LXOR, bits)                                                                             \
    SHARED(BAND, bits)                                                                             \
    SHARED(BOR, bits)                                                                              \
    SHARED(BXOR, bits)                                                                             \
    OWN(MIN, INT##bits, int##bits##_t, 1)                                                          \
    OWN(MAX, INT##bits, int##bits##_t, 1)                                                          \
    OWN(MIN, UINT##bits, uint##bits##_t, 1)                                                        \
    OWN(MAX, UINT##bits, uint##bits##_t, 1)

#define REAL_KERNELS(OWN, name, type)                                                              \
    OWN(SUM, name, type, 1)                                                                        \
    OWN(PROD, name, type, 1)                                                                       \
    OWN(MIN, name, type, 1)                                                                        \
    OWN(MAX, name, type, 1)                                                                        \
    OWN(SUM, name##_COMPLEX, type, 2)                                                              \
    OWN(COMPLEX_PROD, name##_COMPLEX, type, 2)                                                     \
    OWN(MINLOC, name##_##name, type, 2)                                                            \
    OWN(MAXLOC, name##_##name, type, 2)

#define ALL_KERNELS(OWN, SHARED)                                                                   \
    INTEGER_KERNELS(OWN, SHARED, 8)                                                                \
    INTEGER_KERNELS(OWN, SHARED, 16)                                                               \
    INTEGER_KERNELS(OWN, SHARED, 32)                                                               \
    INTEGER_KERNELS(OWN, SHARED, 64)                                                               \
    REAL_KERNELS(OWN, FLOAT, float)                                                                \
    REAL_KERNELS(OWN, DOUBLE, double)                                                              \
    OWN(MINLOC, INT_INT, int32_t, 2)                                                               \
    OWN(MAXLOC, INT_INT, int32_t, 2)                                                               \
    OWN(MINLOC_BY_INT, FLOAT_INT, float, 2)                                                        \
    OWN(MAXLOC_BY_INT, FLOAT_INT, float, 2)

#define OP_COMPLEX_PROD OP_PROD
#define OP_MINLOC_BY_INT OP_MINLOC
#define OP_MAXLOC_BY_INT OP_MAXLOC

#ifdef __x86_64__
#define DEFINE(op, name, type, parts)                                                              \
    FUNCTION(baseline_##op##_##name, , op, type, 16, parts)                                        \
    FUNCTION(avx2_##op##_##name, FOR_AVX2, op, type, 32, parts)                                    \
    FUNCTION(avx512_##op##_##name, FOR_AVX512, op, type, 64, parts)
#define WIDEST(suffix) widest(baseline_##suffix, avx2_##suffix, avx512_##suffix)

static op_kernel *widest(op_kernel *baseline, op_kernel *avx2, op_kernel *avx512)
{
    enum instructions usable = instructions_usable();
    if (usable == INSTRUCTIONS_AVX512)
        return avx512;
    return usable == INSTRUCTIONS_AVX2 ? avx2 : baseline;
}
#else
#define DEFINE(op, name, type, parts) FUNCTION(baseline_##op##_##name, , op, type, 16, parts)
#define WIDEST(suffix) baseline_##suffix
#endif

#define DEFINE_SHARED(op, bits) DEFINE(op, UINT##bits, uint##bits##_t, 1)

#define FIND(op, name, type, parts)                                                                \
    case KERNEL_KEY(OP_##op, AS_##name):                                                           \
        return WIDEST(op##_##name);

#define FIND_SHARED(op, bits)                                                                      \
    case KERNEL_KEY(OP_##op, AS_INT##bits):                                                        \
        FIND(op, UINT##bits, , )

/* NOLINTEND(bugprone-macro-parentheses) */

ALL_KERNELS(DEFINE, DEFINE_SHARED)

op_kernel *vector_kernel(enum op_code code, enum representation representation)
{
    switch (KERNEL_KEY(code, representation)) {
        ALL_KERNELS(FIND, FIND_SHARED)
    default:
        return NULL;
    }
}
