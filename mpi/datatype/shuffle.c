#include "mpi/datatype/shuffle.h"

#include "base/error.h"
#include "mpi/datatype/instructions.h"

#ifdef __x86_64__
#include <immintrin.h>

enum {
    WORD = 4,
    LANES = 16,
    VECTOR = WORD * LANES,
    LEAST_BLOCKS = 5, /* at a time; with fewer, plain moves are as fast */
};

/* How the blocks in two vectors of memory make one of packed words. */
struct pattern {
    size_t blocks;
    uint32_t memory_mask;
    uint16_t packed_mask;
    uint32_t from_memory[LANES];
    uint32_t from_packed[2 * LANES];
};

static bool find_pattern(struct pattern *pattern, MPI_Aint stride, size_t length)
{
    if (length % WORD != 0 || stride % WORD != 0 || length > VECTOR / LEAST_BLOCKS ||
        stride <= (MPI_Aint)length || stride > 2 * VECTOR / LEAST_BLOCKS ||
        instructions_usable() < INSTRUCTIONS_AVX512)
        return false;
    uint32_t words = (uint32_t)length / WORD;
    uint32_t period = (uint32_t)stride / WORD;
    *pattern = (struct pattern){0};
    uint32_t lane = 0;
    for (uint32_t at = 0; at + words <= 2 * LANES && lane + words <= LANES; at += period) {
        for (uint32_t word = at; word < at + words; word++, lane++) {
            pattern->from_memory[lane] = word;
            pattern->from_packed[word] = lane;
            pattern->memory_mask |= 1U << word;
        }
        pattern->blocks++;
    }
    pattern->packed_mask = (uint16_t)((1U << lane) - 1);
    return pattern->blocks >= LEAST_BLOCKS;
}

FOR_AVX512 static void gather(const struct pattern *pattern, const char *memory, size_t stride,
                              size_t length, size_t rounds, char *packed)
{
    __m512i order = _mm512_loadu_si512(pattern->from_memory);
    __mmask16 low_mask = (__mmask16)pattern->memory_mask;
    __mmask16 high_mask = (__mmask16)(pattern->memory_mask >> LANES);
    __mmask16 packed_mask = pattern->packed_mask;
    for (size_t i = 0; i < rounds; i++) {
        __m512i low = _mm512_maskz_loadu_epi32(low_mask, memory + i * stride);
        __m512i high = _mm512_maskz_loadu_epi32(high_mask, memory + i * stride + VECTOR);
        _mm512_mask_storeu_epi32(packed + i * length, packed_mask,
                                 _mm512_permutex2var_epi32(low, order, high));
    }
}

FOR_AVX512 static void scatter(const struct pattern *pattern, char *memory, size_t stride,
                               size_t length, size_t rounds, const char *packed)
{
    __m512i low_order = _mm512_loadu_si512(pattern->from_packed);
    __m512i high_order = _mm512_loadu_si512(pattern->from_packed + LANES);
    __mmask16 low_mask = (__mmask16)pattern->memory_mask;
    __mmask16 high_mask = (__mmask16)(pattern->memory_mask >> LANES);
    __mmask16 packed_mask = pattern->packed_mask;
    for (size_t i = 0; i < rounds; i++) {
        __m512i words = _mm512_maskz_loadu_epi32(packed_mask, packed + i * length);
        _mm512_mask_storeu_epi32(memory + i * stride, low_mask,
                                 _mm512_permutexvar_epi32(low_order, words));
        _mm512_mask_storeu_epi32(memory + i * stride + VECTOR, high_mask,
                                 _mm512_permutexvar_epi32(high_order, words));
    }
}

size_t shuffle_pack(const char *memory, MPI_Aint stride, size_t length, size_t count, char *packed)
{
    struct pattern pattern;
    if (!find_pattern(&pattern, stride, length))
        return 0;
    size_t blocks = pattern.blocks;
    gather(&pattern, memory, blocks * (size_t)stride, blocks * length, count / blocks, packed);
    return count - count % blocks;
}

size_t shuffle_unpack(char *memory, MPI_Aint stride, size_t length, size_t count,
                      const char *packed)
{
    struct pattern pattern;
    if (!find_pattern(&pattern, stride, length))
        return 0;
    size_t blocks = pattern.blocks;
    scatter(&pattern, memory, blocks * (size_t)stride, blocks * length, count / blocks, packed);
    return count - count % blocks;
}

#else

size_t shuffle_pack(const char *memory UNUSED, MPI_Aint stride UNUSED, size_t length UNUSED,
                    size_t count UNUSED, char *packed UNUSED)
{
    return 0;
}

size_t shuffle_unpack(char *memory UNUSED, MPI_Aint stride UNUSED, size_t length UNUSED,
                      size_t count UNUSED, const char *packed UNUSED)
{
    return 0;
}

#endif
