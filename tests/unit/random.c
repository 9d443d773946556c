#include "tests/unit/random.h"

#include <stdio.h>
#include <sys/param.h>

enum {
    DEFAULT_SEED = 1,
    TRIALS = 300,
};

static unsigned short generator[3];

uint32_t random_seed(void)
{
    const char *text = getenv("VOLLEY_TEST_SEED");
    uint32_t seed = DEFAULT_SEED;
    if (text && !text_to_number(text, UINT32_MAX, &seed)) {
        fprintf(stderr, "VOLLEY_TEST_SEED is not a 32-bit number\n");
        exit(2);
    }
    return seed;
}

/* Each property starts from the seed, so it fails alike whichever other tests run. */
void random_trials(void (*trial)(void))
{
    uint32_t seed = random_seed();
    generator[0] = 0;
    generator[1] = (unsigned short)seed;
    generator[2] = (unsigned short)(seed >> 16);
    for (int i = 0; i < TRIALS; i++)
        trial();
}

uint32_t random_below(uint32_t limit)
{
    return (uint32_t)(erand48(generator) * limit);
}

void random_text(struct buffer *out, const char *alphabet, uint32_t max_len)
{
    for (uint32_t left = 1 + random_below(max_len); left > 0; left--)
        buffer_append_char(out, alphabet[random_below((uint32_t)strlen(alphabet))]);
}

void random_delivery(struct bytes *rest, struct buffer *out)
{
    size_t wanted = 1 + random_below(12);
    struct bytes piece = {rest->data, MIN(rest->len, wanted)};
    buffer_append(out, piece);
    *rest = bytes_after(*rest, piece.len);
}
