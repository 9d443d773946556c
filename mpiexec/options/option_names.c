/* Finds an option by any of its spellings, or the one that a mistyped word is nearest to. */
#include "mpiexec/options/options.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

enum {
    SPELLING_MAX = 40 /* longer than any option's */
};

static struct bytes without_dashes(struct bytes word)
{
    for (int i = 0; i < 2 && word.len > 0 && word.data[0] == '-'; i++)
        word = bytes_after(word, 1);
    return word;
}

/* Edits that turn A into B, when case does not count. */
static size_t distance(struct bytes a, struct bytes b)
{
    size_t row[SPELLING_MAX + 1];
    a.len = MIN(a.len, SPELLING_MAX);
    b.len = MIN(b.len, SPELLING_MAX);
    for (size_t k = 0; k <= b.len; k++)
        row[k] = k;
    for (size_t i = 0; i < a.len; i++) {
        size_t diagonal = row[0]++;
        for (size_t k = 1; k <= b.len; k++) {
            bool same = tolower((unsigned char)a.data[i]) == tolower((unsigned char)b.data[k - 1]);
            size_t best = MIN(diagonal + !same, MIN(row[k], row[k - 1]) + 1);
            diagonal = row[k];
            row[k] = best;
        }
    }
    return row[b.len];
}

/* A spelling that ends in '*' stands for every name that begins like it. */
static bool is_in_family(struct bytes name, struct bytes spelling)
{
    size_t stem = spelling.len - 1;
    return spelling.data[stem] == '*' && name.len >= stem &&
           strncasecmp(name.data, spelling.data, stem) == 0;
}

struct bytes options_next_spelling(struct bytes *rest)
{
    struct bytes spelling = bytes_split(rest, ',');
    bytes_split(rest, ' ');
    return spelling;
}

bool options_spell(const char *spellings, struct bytes word)
{
    struct bytes name = without_dashes(word);
    for (struct bytes rest = bytes_of(spellings); rest.len > 0;) {
        struct bytes spelling = without_dashes(options_next_spelling(&rest));
        if (bytes_equal(spelling, name) || is_in_family(name, spelling))
            return true;
    }
    return false;
}

static bool has_exact_spelling(const struct option_spec *option, struct bytes word)
{
    for (struct bytes rest = bytes_of(option->spellings); rest.len > 0;) {
        if (bytes_equal(options_next_spelling(&rest), word))
            return true;
    }
    return false;
}

/* Case and the number of dashes matter only where two options differ in nothing else, as -n and -N
 * do, or --trace and Intel's -trace. */
const struct option_spec *options_find(struct bytes word, struct error *err)
{
    for (const struct option_spec *option = mpiexec_options; option->spellings; option++) {
        if (has_exact_spelling(option, word))
            return option;
    }
    for (const struct option_spec *option = mpiexec_options; option->spellings; option++) {
        if (options_spell(option->spellings, word))
            return option;
    }
    struct bytes name = without_dashes(word);
    const struct option_spec *nearest = NULL;
    struct bytes nearest_spelling = {"", 0};
    size_t least = SIZE_MAX;
    for (const struct option_spec *option = mpiexec_options; option->spellings; option++) {
        for (struct bytes rest = bytes_of(option->spellings); rest.len > 0;) {
            struct bytes spelling = options_next_spelling(&rest);
            size_t edits = distance(name, without_dashes(spelling));
            if (edits < least) {
                least = edits;
                nearest = option;
                nearest_spelling = spelling;
            }
        }
    }
    if (least == 0)
        return nearest;
    error_set(err, "unknown option '%s'", text_excerpt(word).text);
    if (least <= (name.len + 1) / 3 + 1 && least < name.len)
        error_advise(err, "did you mean %.*s?", (int)nearest_spelling.len, nearest_spelling.data);
    else
        error_advise(err, "--help lists the options");
    return NULL;
}
