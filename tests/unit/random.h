/* random: repeatable random input for property tests. VOLLEY_TEST_SEED replaces the seed. */
#pragma once

#include "tests/unit/check.h"

/* Defines a test whose body runs many times, each with other random numbers. */
#define PROPERTY(name)                                                                             \
    static void name##_once(void);                                                                 \
    TEST(name)                                                                                     \
    {                                                                                              \
        random_trials(name##_once);                                                                \
    }                                                                                              \
    static void name##_once(void)

uint32_t random_seed(void);
void random_trials(void (*trial)(void));
uint32_t random_below(uint32_t limit);

/* Appends from 1 to MAX_LEN characters of ALPHABET. */
void random_text(struct buffer *out, const char *alphabet, uint32_t max_len);

/* Moves the next few bytes of *REST to OUT, as a socket might deliver them. */
void random_delivery(struct bytes *rest, struct buffer *out);
