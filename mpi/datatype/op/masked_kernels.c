/* MPI_MINLOC and MPI_MAXLOC for a value of 8 bytes and an int. Only the masked instructions of
 * AVX-512 can take several of these at a time and leave their padding alone. */
#include "base/error.h"
#include "mpi/datatype/instructions.h"
#include "mpi/datatype/op/kernels.h"

#ifdef __x86_64__
#include <immintrin.h>

enum {
    PAIR_SIZE = 16,
    PAIR_WORDS = PAIR_SIZE / sizeof(int32_t),
    PAIRS = sizeof(__m512i) / PAIR_SIZE,
    DATA_WORDS = 0x7777,
};

/* The lanes of 8 bytes in which the value of A is less than that of B, or equal and IS_LOWER. */
FOR_AVX512 HOT __mmask8 compare(__m512i a, __m512i b, __mmask8 is_lower, bool is_real)
{
    __m512i left = _mm512_unpacklo_epi64(a, a);
    __m512i right = _mm512_unpacklo_epi64(b, b);
    if (!is_real)
        return _mm512_cmplt_epi64_mask(left, right) |
               _mm512_mask_cmpeq_epi64_mask(is_lower, left, right);
    return _mm512_cmp_pd_mask((__m512d)left, (__m512d)right, _CMP_LT_OQ) |
           _mm512_mask_cmp_pd_mask(is_lower, (__m512d)left, (__m512d)right, _CMP_EQ_OQ);
}

/* Each pair's index, as the upper half of both of its lanes. */
FOR_AVX512 HOT __m512i indices_of(__m512i pairs)
{
    return _mm512_slli_epi64(_mm512_unpackhi_epi64(pairs, pairs), 32);
}

FOR_AVX512 HOT void locate(const char *left, const char *right, char *out, size_t count,
                           bool wants_least, bool is_real)
{
    for (size_t done = 0; done < count; done += PAIRS) {
        __mmask16 words = DATA_WORDS;
        if (count - done < PAIRS)
            words >>= (PAIRS - (count - done)) * PAIR_WORDS;
        __m512i a = _mm512_maskz_loadu_epi32(words, left + done * PAIR_SIZE);
        __m512i b = _mm512_maskz_loadu_epi32(words, right + done * PAIR_SIZE);
        __mmask8 is_lower = _mm512_cmplt_epi64_mask(indices_of(a), indices_of(b));
        __mmask8 a_wins =
            wants_least ? compare(a, b, is_lower, is_real) : compare(b, a, is_lower, is_real);
        _mm512_mask_storeu_epi32(out + done * PAIR_SIZE, words,
                                 _mm512_mask_blend_epi64(a_wins, b, a));
    }
}

#define DEFINE(name, wants_least, is_real)                                                         \
    FOR_AVX512 static void name(const void *left, const void *right, void *out, size_t count)      \
    {                                                                                              \
        locate(left, right, out, count, wants_least, is_real);                                     \
    }

DEFINE(least_double, true, true)
DEFINE(most_double, false, true)
DEFINE(least_long, true, false)
DEFINE(most_long, false, false)

op_kernel *masked_kernel(enum op_code code, enum representation representation)
{
    if (instructions_usable() < INSTRUCTIONS_AVX512)
        return NULL;
    if (representation == AS_DOUBLE_INT)
        return code == OP_MINLOC ? least_double : most_double;
    if (representation == AS_LONG_INT)
        return code == OP_MINLOC ? least_long : most_long;
    return NULL;
}

#else

op_kernel *masked_kernel(enum op_code code UNUSED, enum representation representation UNUSED)
{
    return NULL;
}

#endif
