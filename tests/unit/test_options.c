#include "mpiexec/options/duration.h"
#include "mpiexec/options/mca.h"
#include "mpiexec/options/options.h"
#include "tests/unit/command_line.h"

static void assert_refused(const char *text, const char *complaint)
{
    struct command_line line;
    assert_int_equal(command_line_parse(&line, text), -1);
    assert_contains(line.err.text, complaint);
    command_line_free(&line);
}

TEST(the_defaults_are_those_that_the_help_gives)
{
    struct command_line line;
    /* The tests may themselves be running in an allocation. */
    assert_int_equal(command_line_parse(&line, "-rmk none app"), 0);
    line.spec = build_spec_first_job(&line.config, &line.placement, &line.err);
    assert_non_null(line.spec);
    assert_int_equal(line.placement.launcher, LAUNCHER_SSH);
    assert_true(job_config_grace(&line.config) == 10);
    assert_true(line.config.node_timeout == 300);
    assert_int_equal(line.config.policy, END_IF_NEEDED);
    assert_int_equal(line.config.fanout, 32);
    assert_true(line.config.timeout == 0);
    assert_true(line.config.launch_timeout == 60);
    command_line_free(&line);
}

TEST(dashes_case_and_equals_signs_make_no_difference)
{
    const char *texts[] = {"-n 4 a", "--n 4 a", "-np=4 a", "--NP 4 a", "-n 4 -c 4 a"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct command_line line;
        assert_int_equal(command_line_parse(&line, texts[i]), 0);
        assert_int_equal(line.config.segments[0].ranks, 4);
        assert_strings(&line.config.segments[0].argv, "a");
        command_line_free(&line);
    }
}

TEST(capital_n_and_h_have_their_open_mpi_meanings)
{
    struct command_line line;
    assert_int_equal(command_line_parse(&line, "-N 2 -H a,b app"), 0);
    assert_int_equal(line.config.action, ACTION_RUN);
    assert_int_equal(line.config.ranks_per_node, 2);
    assert_int_equal(line.config.segments[0].ranks, 0);
    assert_string_equal(line.config.segments[0].hosts, "a,b");
    command_line_free(&line);
}

/* It asks Hydra to be verbose, and a job that is not run must not end with status 0. */
TEST(small_v_is_not_taken_for_version)
{
    struct command_line line;
    assert_int_equal(command_line_parse(&line, "-v -n 2 app"), 0);
    assert_int_equal(line.config.action, ACTION_RUN);
    assert_true(line.config.verbose);
    command_line_free(&line);
}

TEST(words_after_a_program_are_its_own_up_to_a_colon)
{
    struct command_line line;
    assert_int_equal(command_line_parse(&line, "-wdir /x a -n 9 --help : -n 3 -- -b c:d"), 0);
    const struct command_segment *segments = line.config.segments;
    assert_int_equal(line.config.segment_count, 2);
    assert_strings(&segments[0].argv, "a|-n|9|--help");
    assert_strings(&segments[1].argv, "-b|c:d");
    assert_int_equal(segments[1].ranks, 3);
    assert_string_equal(segments[0].wdir, "/x");
    assert_null(segments[1].wdir);
    command_line_free(&line);
}

TEST(a_variable_takes_one_word_or_two_and_x_is_global_in_the_first_segment)
{
    struct command_line line;
    assert_int_equal(
        command_line_parse(&line, "-env A 1 -env=B=2=3 -x C=4 a : -x D=5 -genv E -6 b"), 0);
    assert_strings(&line.config.segments[0].env, "A=1|B=2=3");
    assert_strings(&line.config.segments[1].env, "D=5");
    assert_strings(&line.config.all.env, "C=4|E=-6");
    command_line_free(&line);
}

TEST(a_timeout_on_the_line_beats_one_in_the_environment)
{
    struct command_line inherited;
    struct command_line given;
    setenv("MPIEXEC_TIMEOUT", "7", 1);
    command_line_parse(&inherited, "app");
    command_line_parse(&given, "--timeout 0.5 app");
    unsetenv("MPIEXEC_TIMEOUT");
    assert_true(inherited.config.timeout == 7);
    assert_true(given.config.timeout == 0.5);
    command_line_free(&inherited);
    command_line_free(&given);
}

TEST(a_singleton_gives_a_port_and_no_program)
{
    struct command_line line;
    assert_int_equal(command_line_parse(&line, "-pmi_args 4000 interface key 77"), 0);
    assert_int_equal(line.config.singleton.port, 4000);
    assert_int_equal(line.config.singleton.pid, 77);
    command_line_free(&line);
    assert_refused("-pmi_args 4000 interface key", "four values");
    assert_refused("-pmi_args 4000 interface key 77 app", "takes no program");
}

TEST(a_bad_value_is_named_with_its_option)
{
    assert_refused("-n two a", "-n: 'two' is not a whole number");
    assert_refused("-n 2x a", "-n: '2x'");
    assert_refused("-n -1 a", "-n: '-1'");
    assert_refused("-ppn 0 a", "-ppn: '0'");
    assert_refused("--timeout nan a", "--timeout: 'nan'");
    assert_refused("--launch-timeout 0 a", "above 0");
    assert_refused("-launcher pigeon a", "'pigeon' is not a launcher");
    assert_refused("-env =1 a", "no name");
    assert_refused("-l=1 a", "-l takes no value");
}

TEST(an_unknown_option_gets_the_nearest_spelling)
{
    assert_refused("-hostfle x a", "did you mean -hostfile?");
    assert_refused("-zzzzzzzz a", "--help lists the options");
}

TEST(every_segment_needs_a_program)
{
    assert_refused("", "no program was given");
    assert_refused("a :", "segment 2");
    assert_refused(": a", "segment 1");
}

TEST(every_spelling_that_takes_a_value_asks_for_its_own)
{
    for (const struct option_spec *option = mpiexec_options; option->spellings; option++) {
        bool needs_value = option->value && !option->optional;
        for (struct bytes rest = bytes_of(option->spellings); needs_value && rest.len > 0;) {
            char *spelling = text_from_bytes(bytes_split(&rest, ','));
            bytes_split(&rest, ' ');
            char *complaint = text_format("%s needs a value: %s", spelling, option->value);
            assert_refused(spelling, complaint);
            free(complaint);
            free(spelling);
        }
    }
}

TEST(the_opposite_of_a_flag_sets_the_same_thing_to_another_value)
{
    for (const struct option_spec *option = mpiexec_options; option->spellings; option++) {
        if (!option->opposite)
            continue;
        struct error err;
        const struct option_spec *opposite = options_find(bytes_of(option->opposite), &err);
        assert_non_null(opposite);
        assert_true(opposite->offset == option->offset && opposite->constant != option->constant);
    }
}

TEST(every_mca_parameter_has_one_meaning)
{
    for (const struct mca_parameter *parameter = mca_parameters; parameter->names; parameter++) {
        struct error err;
        assert_int_equal(!!parameter->option + !!parameter->act + !!parameter->refusal, 1);
        assert_true(!parameter->option || options_find(bytes_of(parameter->option), &err));
        for (struct bytes rest = bytes_of(parameter->names); rest.len > 0;) {
            assert_ptr_equal(mca_find(bytes_split(&rest, ',')), parameter);
            bytes_split(&rest, ' ');
        }
    }
}

TEST(settings_that_contradict_each_other_are_refused)
{
    assert_refused("-n 2 -c 1 a", "-c: it contradicts -n 2; -c counts ranks");
    assert_refused("-n 2 --ntasks 4 a", "--ntasks: it contradicts -n 2");
    assert_refused("-N 2 -ppn 4 a", "-ppn: it contradicts -N 2");
    assert_refused("-ppn 4 -pernode a", "-pernode: it contradicts -ppn 4");
    assert_refused("-f one -machinefile two a", "-machinefile: it contradicts -f one");
    assert_refused("--rankfile one -rankmap 0 a", "-rankmap would have no effect");
    assert_refused("--rankfile one -ppn 2 a", "-ppn would have no effect");
    assert_refused("-rankmap 0 -ppn cores a", "-ppn takes only a number");
}

TEST(durations)
{
    static const struct {
        const char *text;
        double seconds;
    } good[] = {
        {"90", 90},         {"0.5", 0.5},          {"250ms", 0.25},  {"5m", 300},
        {"1.5h", 5400},     {"1h30m", 5400},       {"2d", 172800},   {"10:05", 605},
        {"00:10:00", 600},  {"1:00:00:01", 86401}, {"1-12", 129600}, {"1-0:01", 86460},
        {"1-0:0:1", 86401},
    };
    static const char *const bad[] = {"",      "m",         "5x",   "1h30",      "-5m",
                                      "1:",    ":1",        "1::2", "1:2:3:4:5", "1-2-3",
                                      "1:2-3", "1-2:3:4:5", "infs", "nans",      "99999999d"};
    double seconds;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_true(duration_parse(good[i].text, &seconds));
        assert_true(seconds == good[i].seconds);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(duration_parse(bad[i], &seconds));
}

TEST(every_variable_stands_for_an_option)
{
    for (const struct option_variable *variable = mpiexec_variables; variable->name; variable++) {
        struct error err;
        assert_non_null(options_find(bytes_of(variable->option), &err));
    }
}

TEST(no_spelling_belongs_to_two_options)
{
    for (const struct option_spec *option = mpiexec_options; option->spellings; option++) {
        for (struct bytes rest = bytes_of(option->spellings); rest.len > 0;) {
            struct error err;
            assert_ptr_equal(options_find(bytes_split(&rest, ','), &err), option);
            bytes_split(&rest, ' ');
        }
    }
}
