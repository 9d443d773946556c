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

/* Goes on from `done` for as long as WIDTH bytes are left. */
#define LOOP(op, type, width)                                                                      \
    for (; size - done >= (width); done += (width)) {                                              \
        typedef type vector __attribute__((vector_size(width)));                                   \
        vector a, b;                                                                               \
        memcpy(&a, (const char *)left + done, width);                                              \
        memcpy(&b, (const char *)right + done, width);                                             \
        a = (vector)DO_##op(a, b);                                                                 \
        memcpy((char *)out + done, &a, width);                                                     \
    }

#define FUNCTION(name, attributes, op, type, width, lanes)                                         \
    attributes static void name(const void *left, const void *right, void *out, size_t count)      \
    {                                                                                              \
        size_t size = count * (lanes) * sizeof(type);                                              \
        size_t done = 0;                                                                           \
        LOOP(op, type, width)                                                                      \
        LOOP(op, type, sizeof(type))                                                               \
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
    OWN(SUM, name##_COMPLEX, type, 2)

#define ALL_KERNELS(OWN, SHARED)                                                                   \
    INTEGER_KERNELS(OWN, SHARED, 8)                                                                \
    INTEGER_KERNELS(OWN, SHARED, 16)                                                               \
    INTEGER_KERNELS(OWN, SHARED, 32)                                                               \
    INTEGER_KERNELS(OWN, SHARED, 64)                                                               \
    REAL_KERNELS(OWN, FLOAT, float)                                                                \
    REAL_KERNELS(OWN, DOUBLE, double)

#ifdef __x86_64__
#define DEFINE(op, name, type, lanes)                                                              \
    FUNCTION(baseline_##op##_##name, , op, type, 16, lanes)                                        \
    FUNCTION(avx2_##op##_##name, FOR_AVX2, op, type, 32, lanes)                                    \
    FUNCTION(avx512_##op##_##name, FOR_AVX512, op, type, 64, lanes)
#define WIDEST(suffix) widest(baseline_##suffix, avx2_##suffix, avx512_##suffix)

static op_kernel *widest(op_kernel *baseline, op_kernel *avx2, op_kernel *avx512)
{
    enum instructions usable = instructions_usable();
    if (usable == INSTRUCTIONS_AVX512)
        return avx512;
    return usable == INSTRUCTIONS_AVX2 ? avx2 : baseline;
}
#else
#define DEFINE(op, name, type, lanes) FUNCTION(baseline_##op##_##name, , op, type, 16, lanes)
#define WIDEST(suffix) baseline_##suffix
#endif

#define DEFINE_SHARED(op, bits) DEFINE(op, UINT##bits, uint##bits##_t, 1)

#define FIND(op, name, type, lanes)                                                                \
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
