#include "job/spec.h"
#include "tests/unit/check.h"

/* Two ranks of "a", then three of "b". */
static struct job_spec *sample(void)
{
    struct job_spec *spec = job_spec_create();
    *spec = (struct job_spec){.id = 3, .name = text_copy("job"), .pmi_port = true};
    struct app *app = job_spec_add_app(spec);
    *app = (struct app){.size = 2, .wdir = text_copy("/a"), .inherit_env = true};
    append_words(&app->argv, "a  last");
    app = job_spec_add_app(spec);
    *app = (struct app){.size = 3, .wdir = text_copy("/b"), .path = text_copy("/bin")};
    strings_add(&app->argv, "b");
    strings_add(&app->env, "OWN=1");
    strings_add(&spec->env, "SHARED=2");
    job_spec_preput(spec, "key", "value");
    rankmap_append(&spec->map, 7, 5);
    for (char name[] = "n0"; name[1] <= '7'; name[1]++)
        namelist_add(&spec->node_names, name);
    spec->pmix = (struct pmix_spec){.secret = text_copy("00ff"), .fabric_key = text_copy("0-1")};
    return spec;
}

/* Destroys SPEC, and returns what a proxy would make of it. */
static struct job_spec *transmit(struct job_spec *spec)
{
    struct buffer packed = {0};
    job_spec_pack(&packed, spec);
    job_spec_destroy(spec);
    struct job_spec *copy = job_spec_unpack(buffer_bytes(&packed));
    buffer_free(&packed);
    return copy;
}

TEST(a_spec_survives_packing)
{
    struct job_spec *spec = transmit(sample());
    assert_int_equal(spec->id, 3);
    assert_string_equal(spec->name, "job");
    assert_null(spec->parent_name);
    assert_true(spec->pmi_port);
    assert_strings(&spec->apps[0].argv, "a||last");
    assert_true(spec->apps[0].inherit_env);
    assert_false(spec->apps[1].inherit_env);
    assert_strings(&spec->apps[1].env, "OWN=1");
    assert_string_equal(spec->apps[1].wdir, "/b");
    assert_string_equal(spec->apps[1].path, "/bin");
    assert_strings(&spec->env, "SHARED=2");
    assert_strings(&spec->preput, "key|value");
    assert_int_equal(rankmap_node_of(&spec->map, 4), 7);
    job_spec_destroy(spec);
}

TEST(a_spec_that_is_cut_anywhere_is_refused)
{
    struct job_spec *spec = sample();
    struct buffer packed = {0};
    job_spec_pack(&packed, spec);
    for (size_t len = 0; len < packed.len; len++)
        assert_null(job_spec_unpack((struct bytes){packed.data, len}));
    buffer_free(&packed);
    job_spec_destroy(spec);
}

TEST(an_app_without_a_program_or_a_key_without_a_value_is_refused)
{
    struct job_spec *spec = sample();
    job_spec_add_app(spec);
    assert_null(transmit(spec));
    spec = sample();
    strings_add(&spec->preput, "key");
    assert_null(transmit(spec));
}

TEST(the_apps_divide_exactly_the_ranks_of_the_map)
{
    struct job_spec *spec = sample();
    assert_int_equal(job_spec_appnum(spec, 1), 0);
    assert_int_equal(job_spec_appnum(spec, 2), 1);
    assert_true(job_spec_is_complete(spec));
    rankmap_append(&spec->map, 8, 1);
    assert_false(job_spec_is_complete(spec));
    job_spec_destroy(spec);
}
