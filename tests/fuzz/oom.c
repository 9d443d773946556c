/* The input is /proc/self/cgroup, and a file of counters. */
#include "process/oom.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

void fuzz_one(struct bytes input)
{
    bool is_v1;
    struct bytes cgroup = oom_parse_cgroup(input, &is_v1);
    REQUIRE(cgroup.len == 0 || !memchr(cgroup.data, '\n', cgroup.len));
    REQUIRE(oom_parse_count(input) >= -1);
}
