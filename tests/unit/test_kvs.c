#include "job/kvs.h"
#include "tests/unit/check.h"

/* EXPECTED is the keys and values that AUDIENCE is sent. */
static void assert_exports(struct kvs *kvs, const char *audience, const char *expected)
{
    struct buffer out = {0};
    kvs_export(kvs, bytes_of(audience), &out);
    struct strings texts = {0};
    for (struct unpack in = {.rest = buffer_bytes(&out)}; in.rest.len > 0 && !in.failed;)
        strings_add(&texts, unpack_text(&in));
    assert_strings(&texts, expected);
    strings_free(&texts);
    buffer_free(&out);
}

TEST(the_last_value_of_a_key_is_exported_once)
{
    struct kvs *kvs = kvs_create();
    kvs_put(kvs, "k", "old");
    kvs_put(kvs, "k", "new");
    assert_exports(kvs, "", "k|new");
    assert_exports(kvs, "", "");
    kvs_put(kvs, "k", "newer");
    assert_exports(kvs, "", "k|newer");
    kvs_destroy(kvs);
}

TEST(a_put_that_a_subset_has_seen_is_still_owed_to_the_others)
{
    struct kvs *kvs = kvs_create();
    kvs_put(kvs, "a", "1");
    assert_exports(kvs, "some", "a|1");
    kvs_put(kvs, "b", "2");
    assert_exports(kvs, "some", "b|2");
    assert_exports(kvs, "others", "a|1|b|2");
    assert_exports(kvs, "", "a|1|b|2");
    assert_exports(kvs, "yet others", "");
    kvs_destroy(kvs);
}

TEST(a_learnt_value_is_not_exported_and_yields_to_an_unshared_put)
{
    struct kvs *kvs = kvs_create();
    kvs_put(kvs, "mine", "new");
    kvs_learn(kvs, "mine", "echo");
    kvs_learn(kvs, "theirs", "1");
    assert_string_equal(kvs_get(kvs, "theirs"), "1");
    assert_exports(kvs, "", "mine|new");
    kvs_destroy(kvs);
}

TEST(an_import_with_a_key_and_no_value_is_refused)
{
    struct kvs *kvs = kvs_create();
    assert_false(kvs_import(kvs, LITERAL("\0\0\0\2k\0")));
    assert_null(kvs_get(kvs, "k"));
    kvs_destroy(kvs);
}
