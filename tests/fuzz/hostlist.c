/* The input is the value of -hosts. */
#include "base/text.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/hosts.h"

#include <stdlib.h>

void fuzz_one(struct bytes input)
{
    if (may_name_many_hosts(input))
        return;
    char *text = text_from_bytes(input);
    struct hostlist list = {0};
    struct error err = {""};
    if (hostlist_parse(&list, text, &err) == 0)
        require_sound_hosts(&list);
    else
        REQUIRE(*err.text);
    hostlist_free(&list);
    free(text);
}
