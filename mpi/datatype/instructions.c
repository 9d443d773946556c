#include "mpi/datatype/instructions.h"

atomic_int instructions_present = -1;

#ifdef __x86_64__
#include <cpuid.h>

/* The registers that the kernel saves, as bits of XCR0. */
enum {
    SAVES_AVX = 0x06,
    SAVES_AVX512 = 0xe6,
};

static bool has_all(unsigned bits, unsigned wanted)
{
    return (bits & wanted) == wanted;
}

static enum instructions ask_processor(void)
{
    unsigned eax, ebx, ecx, edx, saved;
    __cpuid(1, eax, ebx, ecx, edx);
    if (!has_all(ecx, bit_OSXSAVE | bit_AVX))
        return INSTRUCTIONS_BASELINE;
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(edx) : "c"(0));
    if (!has_all(saved, SAVES_AVX) || !__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) ||
        !has_all(ebx, bit_AVX2))
        return INSTRUCTIONS_BASELINE;
    if (has_all(saved, SAVES_AVX512) &&
        has_all(ebx, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL))
        return INSTRUCTIONS_AVX512;
    return INSTRUCTIONS_AVX2;
}
#else
static enum instructions ask_processor(void)
{
    return INSTRUCTIONS_BASELINE;
}
#endif

int instructions_detect(void)
{
    int present = ask_processor();
    atomic_store_explicit(&instructions_present, present, memory_order_relaxed);
    return present;
}
