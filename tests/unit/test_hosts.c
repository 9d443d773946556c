#include "bootstrap/hosts/hostfile.h"
#include "tests/unit/check.h"

/* EXPECTED has "user@name:slots/max_slots" for each host. Frees LIST. */
static void assert_hosts(struct hostlist *list, const char *expected)
{
    struct buffer text = {0};
    for (size_t i = 0; i < list->count; i++) {
        const struct host *host = &list->hosts[i];
        buffer_printf(&text, "%s", i ? " " : "");
        if (host->user)
            buffer_printf(&text, "%s@", host->user);
        buffer_printf(&text, "%s:%u", host->name, host->slots);
        if (host->max_slots)
            buffer_printf(&text, "/%u", host->max_slots);
        if (host->binding)
            buffer_printf(&text, "(%s)", host->binding);
    }
    assert_drained(&text, expected);
    hostlist_free(list);
}

static void assert_file(const char *text, const char *expected)
{
    struct hostlist list = {0};
    struct error err;
    if (hostfile_parse(&list, bytes_of(text), "hosts", &err) < 0)
        fail_msg("%s", err.text);
    assert_hosts(&list, expected);
}

static void assert_bad_file(struct bytes text, const char *complaint)
{
    struct hostlist list = {0};
    struct error err;
    assert_int_equal(hostfile_parse(&list, text, "hosts", &err), -1);
    assert_contains(err.text, complaint);
    hostlist_free(&list);
}

/* A list is also a line of a file. */
static void assert_list(const char *text, const char *expected)
{
    struct hostlist list = {0};
    struct error err;
    assert_int_equal(hostlist_parse(&list, text, &err), 0);
    assert_hosts(&list, expected);
    assert_file(text, expected);
}

static void assert_bad_list(const char *text, const char *complaint)
{
    struct hostlist list = {0};
    struct error err;
    assert_int_equal(hostlist_parse(&list, text, &err), -1);
    assert_contains(err.text, complaint);
    hostlist_free(&list);
}

TEST(a_list_gives_slots_and_users)
{
    assert_list("a, b:2,bob@c:3", "a:1 b:2 bob@c:3");
    assert_list("bob@example.org@a", "bob@example.org@a:1");
}

TEST(ranges_expand_as_in_slurm)
{
    assert_list("n[01-03]", "n01:1 n02:1 n03:1");
    assert_list("n[9-10,7]:2,m", "n9:2 n10:2 n7:2 m:1");
    assert_list("r[1-2]n[01-02]", "r1n01:1 r1n02:1 r2n01:1 r2n02:1");
    assert_list("n[1-2]-ib", "n1-ib:1 n2-ib:1");
}

TEST(the_colons_of_an_ipv6_address_are_no_slot_count)
{
    assert_list("2001:db8::1", "2001:db8::1:1");
    assert_list("[2001:db8::1]:2", "2001:db8::1:2");
}

TEST(a_host_that_follows_itself_adds_slots_whatever_its_case)
{
    assert_list("A,a:2,b,a,bob@a", "A:3 b:1 a:1 bob@a:1");
}

TEST(a_host_without_slots_is_skipped)
{
    assert_list("a:0,b", "b:1");
    assert_bad_list("a:0", "no host");
}

TEST(a_name_that_could_be_an_option_or_shell_text_is_refused)
{
    const char *bad[] = {"-x", "-l@a", "bob@-x", "a;b", "$(a)", "a b", "@a", "bob@", "::1%;"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_bad_list(bad[i], "bad host");
}

TEST(a_bad_range_is_explained)
{
    assert_bad_list("n[3-1]", "'3-1' is not a range");
    assert_bad_list("n[]", "is not a range");
    assert_bad_list("n[1-2", "not closed");
    assert_bad_list("n[0-4294967295]", "limit");
}

TEST(a_file_may_have_blank_lines_tabs_and_comments)
{
    assert_file("# hosts\n\n\ta\t\nb:2 # note\nc#note\nd", "a:1 b:2 c:1 d:1");
}

TEST(a_file_may_have_any_line_ending_and_a_byte_order_mark)
{
    assert_file("\357\273\277a\r\nb\rc\n", "a:1 b:1 c:1");
}

TEST(a_file_may_give_slots_in_any_dialect)
{
    assert_file("a:2\nb: 2\nc slots=2\nd cpu=2\ne 2", "a:2 b:2 c:2 d:2 e:2");
    assert_file("a slots=2 max_slots=4", "a:2/4");
}

TEST(a_file_may_name_a_user_and_an_interface)
{
    assert_file("a user=bob\nb:2 ifhn=b-ib", "bob@a:1 b:2");
}

TEST(an_error_names_the_file_and_the_line)
{
    assert_bad_file(LITERAL("a\r\n\r\nb:two"), "hosts:3: bad host 'b:two'");
    assert_bad_file(LITERAL("a:2 colour=red"), "hosts:1: unknown setting 'colour'");
    assert_bad_file(LITERAL("a b"), "hosts:1: cannot tell what 'b' means");
}

TEST(a_line_may_give_its_hosts_a_binding)
{
    assert_file("a:2 binding=user:0+2,1\nb\nn[1-2] BINDING = core",
                "a:2(user:0+2,1) b:1 n1:1(core) n2:1(core)");
    assert_file("a\na binding=core\na", "a:3(core)");
    assert_bad_file(LITERAL("a binding=core\na binding=numa"), "another binding");
    assert_bad_file(LITERAL("a binding=core binding=numa"), "twice");
    assert_bad_file(LITERAL("a binding="), "a binding has 1 to");
}

TEST(all_lines_for_a_host_share_its_limit_and_its_binding)
{
    assert_file("a slots=2 max_slots=2\na slots=2", "a:4/4");
    assert_file("a slots=2\na max_slots=3", "a:3/5");
    assert_file("a slots=2\nb\nA max_slots=3", "a:2/5 b:1 A:1/5");
    assert_file("a\nb\na binding=core", "a:1(core) b:1 a:1(core)");
    assert_bad_file(LITERAL("a binding=core\nb\na binding=numa"), "hosts:3: a already has");
}

TEST(ranges_that_give_no_host_still_count_towards_a_limit)
{
    struct buffer text = {0};
    for (int line = 0; line < 1000; line++)
        buffer_printf(&text, "n[0-1048574]:0\n");
    assert_bad_file(buffer_bytes(&text), "hosts:4: bad host 'n[0-1048574]:0': the ranges");
    buffer_free(&text);
}

TEST(a_line_that_contradicts_itself_is_refused)
{
    assert_bad_file(LITERAL("a:2 slots=3"), "twice");
    assert_bad_file(LITERAL("bob@a user=eve"), "twice");
    assert_bad_file(LITERAL("a slots=3 max_slots=2"), "above max_slots");
}

TEST(a_file_that_is_empty_or_in_utf16_is_refused)
{
    assert_bad_file(LITERAL(""), "names no host");
    assert_bad_file(LITERAL("# nothing\n"), "names no host");
    assert_bad_file(LITERAL("\377\376a\0\n\0"), "UTF-16");
}
