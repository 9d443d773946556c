#include "tests/unit/command_line.h"

#include <sys/mman.h>
#include <unistd.h>

/* EXPECTED has the host and the program of each rank. */
static void assert_ranks(const struct nodes *nodes, const struct job_spec *spec,
                         const char *expected)
{
    struct buffer ranks = {0};
    assert_true(job_spec_is_complete(spec));
    for (uint32_t rank = 0; rank < spec->map.size; rank++) {
        const struct app *app = &spec->apps[job_spec_appnum(spec, rank)];
        const char *host = nodes_name(nodes, rankmap_node_of(&spec->map, rank));
        buffer_printf(&ranks, "%s%s%s", rank ? " " : "", host,
                      spec->app_count > 1 ? app->argv.items[0] : "");
    }
    assert_drained(&ranks, expected);
}

/* If the line is refused, EXPECTED is the complaint. */
static void assert_placed(const char *text, const char *expected)
{
    struct command_line line;
    if (command_line_describe(&line, text) < 0)
        assert_string_equal(line.err.text, expected);
    else
        assert_ranks(&line.placement.nodes, line.spec, expected);
    command_line_free(&line);
}

static void assert_placed_by_file(const char *hosts, const char *text, const char *expected)
{
    int fd = memfd_create("hosts", MFD_CLOEXEC);
    assert_int_equal(write(fd, hosts, strlen(hosts)), strlen(hosts));
    char *line = text_format("-f /proc/self/fd/%d %s", fd, text);
    assert_placed(line, expected);
    free(line);
    close(fd);
}

TEST(with_no_arguments_there_is_one_rank_on_this_machine)
{
    struct locality here = {0};
    assert_placed("A", locality_own_name(&here));
}

TEST(with_no_count_each_slot_gets_a_rank)
{
    assert_placed("-host a,b A", "a b");
    assert_placed("-n 0 -host a,b A", "a b");
    assert_placed("-host a:2,b:3 A", "a a b b b");
    assert_placed_by_file("a\nb\n", "A", "a b");
}

TEST(ranks_start_over_when_the_slots_run_out)
{
    assert_placed("-n 5 -host a,b A", "a b a b a");
    assert_placed("-n 7 -host a:2,b:1 A", "a a b a a b a");
}

TEST(a_repeated_host_keeps_its_turn_and_is_one_node)
{
    assert_placed("-n 4 -host a,a,b,b A", "a a b b");
    struct command_line line;
    assert_int_equal(command_line_describe(&line, "-n 3 -host a,b,A A"), 0);
    assert_ranks(&line.placement.nodes, line.spec, "a b a");
    assert_strings(&line.spec->preput,
                   "universeSize|3|PMI_process_mapping|(vector,(0,2,1),(0,1,1))");
    command_line_free(&line);
}

TEST(ppn_overrides_the_slots)
{
    assert_placed("-n 6 -ppn 2 -host a,b A", "a a b b a a");
    assert_placed("-ppn 2 -host a,b A", "a a b b");
    assert_placed("-n 4 -ppn 1 -host a:3,b:3 A", "a b a b");
    assert_placed_by_file("a\nb\n", "-n 4 -ppn 2 A", "a a b b");
}

TEST(each_program_goes_on_where_the_last_one_stopped)
{
    assert_placed("-host a:2,b:2 -n 1 A : -n 3 B", "aA aB bB bB");
    assert_placed("-host a:2,b:2 A : B", "aA aA bA bA aB aB bB bB");
}

TEST(a_program_may_have_hosts_of_its_own)
{
    assert_placed("-host a -n 2 A : -host b,a B", "aA aA bB aB");
    assert_placed_by_file("a\nb\n", "-host b A : B", "bA aB bB");
}

TEST(a_singleton_is_on_this_machine_whatever_the_hosts)
{
    assert_placed_by_file("a\nb\n", "-pmi_args 4000 interface key 77", "localhost");
}

TEST(max_slots_is_never_exceeded)
{
    assert_placed_by_file("a max_slots=1\nb\n", "-n 4 A", "a b b b");
    assert_placed_by_file("a max_slots=1\nb max_slots=2\n", "-n 4 A",
                          "4 ranks do not fit within the hosts' max_slots");
}

TEST(too_many_ranks_for_a_host_are_refused)
{
    const char *complaint = "more than 65535 ranks on one host, which is the limit";
    assert_placed("-n 65536 -host a A", complaint);
    assert_placed("-host a:65536,b A", complaint);
}

TEST(a_mapping_that_old_clients_cannot_read_is_left_out)
{
    struct command_line line;
    assert_int_equal(command_line_describe(&line, "-n 400 -host a,b A"), 0);
    assert_strings(&line.spec->preput, "universeSize|400");
    command_line_free(&line);
}

TEST(a_spawned_job_takes_the_next_slots_and_the_settings_of_its_parent)
{
    struct command_line line;
    assert_int_equal(command_line_describe(&line, "-n 1 -host a,b,c -wdir /w -env K=V A"), 0);
    struct job_table job_table = {0};
    job_table_add(&job_table, line.spec);
    line.spec = job_spec_create();
    struct app *app = job_spec_add_app(line.spec);
    *app = (struct app){.size = 3, .wdir = text_copy("sub")};
    strings_add(&app->argv, "B");
    assert_int_equal(build_spec_spawned_job(line.spec, &line.config, &job_table,
                                            (struct proc){0, 0}, &line.placement, &line.err),
                     0);
    assert_ranks(&line.placement.nodes, line.spec, "b c a");
    assert_string_equal(line.spec->parent_name, job_table_job(&job_table, 0)->name);
    assert_string_equal(app->wdir, "/w/sub");
    assert_strings(&app->env, "K=V");
    job_table_free(&job_table);
    command_line_free(&line);
}
