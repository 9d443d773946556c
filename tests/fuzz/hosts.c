#include "tests/fuzz/hosts.h"

#include "tests/fuzz/fuzz.h"

#include <ctype.h>
#include <string.h>

/* Ranges multiply, so the digits of their upper ends add up to those of the count. A comma within
 * brackets at most doubles it. */
bool may_name_many_hosts(struct bytes text)
{
    size_t digits = 0;
    size_t commas = 0;
    bool in_brackets = false;
    bool in_upper_end = false;
    for (size_t i = 0; i < text.len; i++) {
        unsigned char c = (unsigned char)text.data[i];
        in_brackets = c == '[' || (in_brackets && c != ']');
        in_upper_end = in_brackets && (c == '-' || (in_upper_end && isdigit(c)));
        digits += in_upper_end && isdigit(c);
        commas += in_brackets && c == ',';
    }
    return digits + commas / 3 > 3;
}

static void require_plain_word(const char *word)
{
    REQUIRE(*word && *word != '-' && strlen(word) <= HOST_NAME_LENGTH_MAX);
    for (; *word; word++)
        REQUIRE(isalnum((unsigned char)*word) || strchr("._-:%@", *word));
}

void require_sound_hosts(const struct hostlist *list)
{
    REQUIRE(list->count > 0);
    for (size_t i = 0; i < list->count; i++) {
        const struct host *host = &list->hosts[i];
        REQUIRE(host->slots > 0 && host->slots <= SLOTS_MAX);
        require_plain_word(host->name);
        if (host->user)
            require_plain_word(host->user);
    }
}
