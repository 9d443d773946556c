#include "bootstrap/hosts/rankfile.h"
#include "tests/unit/check.h"

static void assert_refused(struct bytes text, const char *complaint)
{
    struct rankfile file = {0};
    struct error err;
    assert_int_equal(rankfile_parse(&file, text, "ranks", &err), -1);
    assert_contains(err.text, complaint);
}

TEST(ranks_may_come_in_any_order_and_from_any_editor)
{
    struct rankfile file = {0};
    struct error err;
    struct bytes text = LITERAL("\xef\xbb\xbf# layout\r\n"
                                "rank 2=+N1 slot=0:*\r\n\r\n"
                                "RANK 0 = bob@a\tSlot = 0:1; 1:0 # two sockets\r\n"
                                "rank 1=2001:db8::1 slot=0-3");
    assert_int_equal(rankfile_parse(&file, text, "ranks", &err), 0);
    assert_strings(&file.hosts, "bob@a|2001:db8::1|+n1");
    assert_strings(&file.slots, "0:1;1:0|0-3|0:*");
    rankfile_free(&file);
}

TEST(every_rank_is_given_once)
{
    assert_refused(LITERAL("rank 0=a slot=0\nrank 0=b slot=1"),
                   "ranks:2: rank 0 is given twice, first on line 1");
    assert_refused(LITERAL("rank 0=a slot=0\nrank 60000000=b slot=1"),
                   "ranks:2: rank 60000000 is given, but rank 1 is not");
    assert_refused(LITERAL("# nothing\n"), "names no rank");
}

TEST(a_bad_line_is_named)
{
    assert_refused(LITERAL("\nrank 0=a"), "ranks:2: a line must look like");
    assert_refused(LITERAL("a slots=2"), "a line must look like");
    assert_refused(LITERAL("rank x=a slot=0"), "'x' is not a rank");
    assert_refused(LITERAL("rank 0=-oProxyCommand slot=0"), "not the name of one host");
    assert_refused(LITERAL("rank 0=n[1-2] slot=0"), "not the name of one host");
    assert_refused(LITERAL("rank 0=a:2 slot=0"), "not the name of one host");
    assert_refused(LITERAL("rank 0=a slot=first"), "not a list of cores");
    assert_refused(LITERAL("\377\376r\0a\0"), "UTF-16");
}
