/* compiler: hints to the compiler and to the processor. None of them changes a result. */
#pragma once

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* For the few functions that every message passes through, or that need constant arguments. */
#define HOT static inline __attribute__((always_inline))

/* Keeps a general way out of the short one. */
#define NOT_INLINED __attribute__((noinline))

#define EXPORTED __attribute__((visibility("default")))

/* For variables that hot paths read: saves a load of their address. */
#define HIDDEN __attribute__((visibility("hidden")))

/* AddressSanitizer sees a use after free only of what has really been freed, so no block is kept
 * for reuse under it. gcc and clang announce it in different ways. */
#if defined(__SANITIZE_ADDRESS__)
#define KEEPS_FREED_BLOCKS 0
#elif defined(__has_feature)
#define KEEPS_FREED_BLOCKS (!__has_feature(address_sanitizer))
#else
#define KEEPS_FREED_BLOCKS 1
#endif

/* For the body of a loop that spins. */
static inline void cpu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* Without a flag that old processors lack, the compiler would only prefetch for reading. */
static inline void prefetch_for_write(const char *address)
{
#if defined(__x86_64__)
    __asm__ volatile("prefetchw %0" : : "m"(*address));
#else
    __builtin_prefetch(address, 1);
#endif
}
