#include "pmi_wire/codec.h"
#include "tests/unit/random.h"

/* EXPECTED has "key:value|" for each field, or is NULL if WIRE is to be refused. */
static void assert_decodes(enum pmi_dialect dialect, struct bytes wire, const char *expected)
{
    struct pmi_decoder decoder = {.dialect = dialect};
    struct pmi_command command = {0};
    struct error err;
    size_t used;
    enum decode result = pmi_decode(&decoder, wire, &command, &used, &err);
    assert_int_equal(result, expected ? DECODE_OK : DECODE_MALFORMED);
    if (expected) {
        struct buffer fields = {0};
        for (struct pmi_field field = {0}; pmi_command_next(&command, &field);)
            buffer_printf(&fields, "%s:%s|", field.key, field.value);
        assert_drained(&fields, expected);
        assert_int_equal(used, wire.len);
    }
    pmi_command_free(&command);
}

TEST(pmi1_keeps_punctuation_and_backslashes)
{
    assert_decodes(PMI_1, LITERAL("cmd=put  key=a[0]/-b value=x=#$e\\f \n"),
                   "cmd:put|key:a[0]/-b|value:x=#$e\\f|");
}

TEST(a_pmi1_message_runs_to_the_end_of_the_line)
{
    assert_decodes(PMI_1, LITERAL("cmd=abort message=called MPI_Abort(comm=4, 7) x=y\n"),
                   "cmd:abort|message:called MPI_Abort(comm=4, 7) x=y|");
}

TEST(a_value_can_follow_a_msg)
{
    assert_decodes(PMI_1, LITERAL("cmd=get_result rc=0 msg=success value=a\n"),
                   "cmd:get_result|rc:0|msg:success|value:a|");
}

TEST(endcmd_ends_a_block_only_as_a_whole_line)
{
    assert_decodes(PMI_1, LITERAL("mcmd=spawn\narg1=endcmd\narg2=a b\nendcmd\n"),
                   "mcmd:spawn|arg1:endcmd|arg2:a b|");
}

TEST(the_padding_of_the_first_frame_tells_what_a_double_semicolon_means)
{
    assert_decodes(PMI_2_UNKNOWN, LITERAL("17    cmd=x;value=a;;b;"), "cmd:x|value:a;b|");
    assert_decodes(PMI_2_UNKNOWN, LITERAL("    17cmd=x;value=a;;b;"), "cmd:x|value:a;;b|");
}

TEST(a_raw_semicolon_stays_in_a_spawn_argument)
{
    assert_decodes(PMI_2_MPICH, LITERAL("    28cmd=x;argv1=c=d;e\\f;argv2=g;"),
                   "cmd:x|argv1:c=d;e\\f|argv2:g|");
}

TEST(what_cannot_become_a_request_is_refused_at_once)
{
    assert_decodes(PMI_1, LITERAL("hello"), NULL);
    assert_decodes(PMI_1, LITERAL("cmd=a\0b\n"), NULL);
    const char *frames[] = {"    -5cmd=", "     0",      "      ",
                            "   100junk", "     5cmd=x", "9     cmd=x;ab;"};
    for (size_t i = 0; i < COUNT_OF(frames); i++)
        assert_decodes(PMI_2_UNKNOWN, bytes_of(frames[i]), NULL);
}

TEST(a_line_that_never_ends_is_refused_at_the_limit)
{
    struct buffer wire = {0};
    buffer_printf(&wire, "cmd=");
    append_repeated(&wire, 'x', PMI_REQUEST_MAX - wire.len);
    assert_decodes(PMI_1, buffer_bytes(&wire), NULL);
    buffer_free(&wire);
}

PROPERTY(an_encoded_value_decodes_the_same_wherever_it_is_cut)
{
    enum pmi_dialect dialect =
        (enum pmi_dialect[]){PMI_1, PMI_2_MPICH, PMI_2_SLURM}[random_below(3)];
    struct buffer value = {0};
    do {
        buffer_resize(&value, 0);
        random_text(&value, "abc=; \n\\", 12);
    } while (!pmi_can_carry(dialect, buffer_text(&value)));
    struct pmi_command command = {0};
    pmi_command_add_text(&command, "cmd", "put");
    pmi_command_add_text(&command, "value", buffer_text(&value));
    pmi_command_add_number(&command, "key", -7);
    struct buffer wire = {0};
    assert_true(pmi_encode(dialect, &command, &wire));

    struct pmi_decoder decoder = {.dialect = dialect};
    struct buffer input = {0};
    for (struct bytes rest = buffer_bytes(&wire); rest.len > 0;) {
        size_t used;
        struct error err;
        random_delivery(&rest, &input);
        enum decode result = pmi_decode(&decoder, buffer_bytes(&input), &command, &used, &err);
        assert_int_equal(result, rest.len > 0 ? DECODE_NEED_MORE : DECODE_OK);
    }
    assert_drained(&value, pmi_command_get(&command, "value"));
    assert_string_equal(pmi_command_get(&command, "key"), "-7");
    pmi_command_free(&command);
    buffer_free(&input);
    buffer_free(&wire);
}
