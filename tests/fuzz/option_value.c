/* The input is a value for each option that has a grammar of its own. */
#include "base/text.h"
#include "mpiexec/options/duration.h"
#include "mpiexec/options/number_lists.h"
#include "mpiexec/options/pattern.h"
#include "process/limits.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

static void try_ranks(const char *text)
{
    struct idset ranges = {0};
    struct idset received = {0};
    struct buffer packed = {0};
    struct error err;
    if (number_lists_ranks(text, &ranges, &err) == 0) {
        idset_pack(&packed, &ranges);
        struct unpack in = {.rest = buffer_bytes(&packed)};
        idset_unpack(&in, RANKS_MAX, &received);
        REQUIRE(unpack_finished(&in));
        for (size_t i = 0; i < ranges.count; i++)
            REQUIRE(idset_has(&received, ranges.items[i].last));
    }
    buffer_free(&packed);
    idset_free(&ranges);
    idset_free(&received);
}

static void try_pattern(const char *text)
{
    struct buffer expanded = {0};
    struct error err;
    if (pattern_check(text, &err) == 0)
        pattern_expand(text, &(struct origin){.host = "a"}, (struct moment){0}, &expanded);
    REQUIRE(bytes_of(buffer_text(&expanded)).len == expanded.len);
    buffer_free(&expanded);
}

static void try_lists(const char *text)
{
    const uint32_t most = 100;
    uint32_t size = most;
    struct error err;
    if (number_lists_soft_size(text, &size, &err) == 0)
        REQUIRE(size > 0 && size <= most);
    struct strings items = {0};
    if (number_lists_rank_map(text, &items, &err) == 0)
        REQUIRE(items.count > 0);
    limits_capture(text, &items, &err);
    strings_free(&items);
}

/* A timer takes whatever is accepted, so it must be a number, and not a huge one. */
static void try_duration(const char *text)
{
    double seconds;
    if (duration_parse(text, &seconds))
        REQUIRE(seconds >= 0 && seconds <= INT32_MAX);
}

void fuzz_one(struct bytes input)
{
    char *text = text_from_bytes(input);
    try_ranks(text);
    try_pattern(text);
    try_lists(text);
    try_duration(text);
    free(text);
}
