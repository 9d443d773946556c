/* The input is the contents of a hostfile. */
#include "bootstrap/hosts/hostfile.h"
#include "base/text.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/hosts.h"

void fuzz_one(struct bytes input)
{
    if (may_name_many_hosts(input))
        return;
    struct hostlist list = {0};
    struct error err = {""};
    if (hostfile_parse(&list, input, "FILE", &err) == 0)
        require_sound_hosts(&list);
    else
        REQUIRE(text_after(err.text, "FILE"));
    hostlist_free(&list);
}
