/* The input is the contents of a rank file. */
#include "bootstrap/hosts/rankfile.h"
#include "base/text.h"
#include "tests/fuzz/fuzz.h"

void fuzz_one(struct bytes input)
{
    struct rankfile file = {0};
    struct error err = {""};
    if (rankfile_parse(&file, input, "FILE", &err) == 0)
        REQUIRE(file.hosts.count > 0 && file.hosts.count == file.slots.count);
    else
        REQUIRE(text_after(err.text, "FILE") && file.hosts.count == 0);
    for (size_t i = 0; i < file.hosts.count; i++)
        REQUIRE(file.hosts.items[i][0] != '\0' && file.hosts.items[i][0] != '-');
    rankfile_free(&file);
}
