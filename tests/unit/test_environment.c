#include "hydra_proxy/node/environment.h"
#include "tests/unit/command_line.h"

/* Each is a list of words. */
struct layers {
    const char *node;
    const char *mpiexec;
    const char *options;
    bool other_user;
};

/* EXPECTED has NAME=VALUE for a variable that a rank has, and NAME for one that it lacks. */
static void assert_rank_sees(struct layers layers, const char *expected)
{
    struct command_line line;
    char *text = text_format("-wdir /w %s%sapp", layers.options ? layers.options : "",
                             layers.options ? " " : "");
    assert_int_equal(command_line_describe(&line, text), 0);
    free(text);
    strings_free(&line.spec->env);
    append_words(&line.spec->env, layers.mpiexec);
    struct strings node = {0};
    append_words(&node, layers.node);
    struct environment env = {0};
    environment_compose(&env, line.spec, &line.spec->apps[0], node.items, layers.other_user);

    struct buffer seen = {0};
    for (struct bytes rest = bytes_of(expected); rest.len > 0;) {
        struct bytes entry = bytes_split(&rest, ' ');
        char *name = text_from_bytes(bytes_split(&entry, '='));
        const char *value = environment_get(&env, name);
        buffer_printf(&seen, "%s%s%s%s", name, value ? "=" : "", value ? value : "",
                      rest.len ? " " : "");
        free(name);
    }
    assert_drained(&seen, expected);
    environment_free(&env);
    strings_free(&node);
    command_line_free(&line);
}

TEST(env_beats_genv_beats_mpiexec_beats_the_node)
{
    assert_rank_sees(
        (struct layers){"A=node B=node C=node D=node", "B=job C=job D=job",
                        .options = "-env D first -env D env -genv C genv -genv D genv"},
        "A=node B=job C=genv D=env");
}

TEST(variables_that_describe_a_node_do_not_travel)
{
    assert_rank_sees(
        (struct layers){"HOSTNAME=n CUDA_VISIBLE_DEVICES=1",
                        .mpiexec = "HOSTNAME=login CUDA_VISIBLE_DEVICES=0 SSH_TTY=t KRB5CCNAME=k"},
        "HOSTNAME=n CUDA_VISIBLE_DEVICES=1 SSH_TTY KRB5CCNAME");
}

TEST(srun_does_not_carry_a_login_to_another_node)
{
    struct layers layers = {
        "VOLLEY_STARTED_BY=srun SLURMD_NODENAME=b HOSTNAME=a KRB5CCNAME=own SLURM_JOB_GPUS=1",
        .mpiexec = "SLURMD_NODENAME=a HOSTNAME=a KRB5CCNAME=k SLURM_JOB_GPUS=1"};
    assert_rank_sees(layers, "HOSTNAME KRB5CCNAME=own SLURM_JOB_GPUS VOLLEY_STARTED_BY");
    layers.node = "VOLLEY_STARTED_BY=srun SLURMD_NODENAME=a HOSTNAME=a SLURM_JOB_GPUS=1";
    assert_rank_sees(layers, "HOSTNAME=a SLURM_JOB_GPUS=1");
}

TEST(what_a_step_has_changed_beats_mpiexec_unless_it_counts_proxies)
{
    assert_rank_sees(
        (struct layers){"VOLLEY_STARTED_BY=srun A=step B=old SLINGSHOT_VNIS=2 SLURM_NTASKS=1",
                        .mpiexec = "A=job B=old B=new SLINGSHOT_VNIS=1 SLURM_NTASKS=4"},
        "A=step B=new SLINGSHOT_VNIS=2 SLURM_NTASKS=4");
}

TEST(a_node_without_a_value_of_its_own_gets_the_users)
{
    static const char user[] = "CUDA_VISIBLE_DEVICES=2,3 DISPLAY=desk:0";
    assert_rank_sees((struct layers){"A=1", .mpiexec = user}, user);
    assert_rank_sees((struct layers){"DISPLAY=localhost:10", .mpiexec = user},
                     "DISPLAY=localhost:10");
    assert_rank_sees((struct layers){"A=1", user, .options = "-genvnone"},
                     "CUDA_VISIBLE_DEVICES=2,3 DISPLAY");
}

TEST(gpus_that_were_granted_on_one_node_mean_nothing_on_another)
{
    assert_rank_sees((struct layers){"A=1", .mpiexec = "CUDA_VISIBLE_DEVICES=GPU-8932f937"},
                     "CUDA_VISIBLE_DEVICES");
    assert_rank_sees((struct layers){"A=1", .mpiexec = "CUDA_VISIBLE_DEVICES=2 SLURM_JOB_GPUS=2"},
                     "CUDA_VISIBLE_DEVICES");
}

TEST(a_script_may_choose_among_the_gpus_of_its_step)
{
    static const char *const cases[][2] = {
        {"ROCR_VISIBLE_DEVICES=2 SLURM_GPUS_ON_NODE=3", "ROCR_VISIBLE_DEVICES=2"},
        {"ROCR_VISIBLE_DEVICES= SLURM_GPUS_ON_NODE=3", "ROCR_VISIBLE_DEVICES="},
        {"ROCR_VISIBLE_DEVICES=2,1,0 SLURM_GPUS_ON_NODE=3", "ROCR_VISIBLE_DEVICES=2,1,0"},
        {"ROCR_VISIBLE_DEVICES=2 SLURM_GPUS_ON_NODE=1", "ROCR_VISIBLE_DEVICES=0,1,2"},
        {"ROCR_VISIBLE_DEVICES=3 SLURM_GPUS_ON_NODE=4", "ROCR_VISIBLE_DEVICES=0,1,2"},
        {"ROCR_VISIBLE_DEVICES=2", "ROCR_VISIBLE_DEVICES=0,1,2"},
    };
    struct layers layers = {.node = "VOLLEY_STARTED_BY=srun ROCR_VISIBLE_DEVICES=0,1,2"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        layers.mpiexec = cases[i][0];
        assert_rank_sees(layers, cases[i][1]);
    }
}

TEST(a_node_variable_travels_when_it_is_named)
{
    assert_rank_sees(
        (struct layers){"CUDA_VISIBLE_DEVICES=1", "", .options = "-x CUDA_VISIBLE_DEVICES=2"},
        "CUDA_VISIBLE_DEVICES=2");
}

TEST(tmpdir_travels_except_under_a_scheduler)
{
    assert_rank_sees((struct layers){"TMPDIR=/n", .mpiexec = "TMPDIR=/j"}, "TMPDIR=/j");
    assert_rank_sees((struct layers){"TMPDIR=/n", .mpiexec = "TMPDIR=/j PBS_JOBID=1"}, "TMPDIR=/n");
    assert_rank_sees((struct layers){"A=1", .mpiexec = "TMPDIR=/absent PBS_JOBID=1"}, "TMPDIR");
    assert_rank_sees((struct layers){"A=1", .mpiexec = "TMPDIR=/tmp PBS_JOBID=1"}, "TMPDIR=/tmp");
}

TEST(the_variables_of_an_outer_launcher_are_dropped_but_its_settings_stay)
{
    assert_rank_sees(
        (struct layers){"PMI_FD=3", .mpiexec = "PMI_RANK=1 PMIX_NAMESPACE=n PMIX_MCA_x=1"},
        "PMI_FD PMI_RANK PMIX_NAMESPACE PMIX_MCA_x=1");
}

TEST(another_user_keeps_their_own_identity)
{
    assert_rank_sees((struct layers){"HOME=/bob", "HOME=/eve A=1", .other_user = true},
                     "HOME=/bob A=1");
    assert_rank_sees((struct layers){"HOME=/bob", "HOME=/eve", .other_user = false}, "HOME=/eve");
}

TEST(envnone_leaves_a_bare_login_unless_the_segment_says_otherwise)
{
    struct layers layers = {"PATH=/bin A=1", "B=2", .options = "-genvnone -env C=3"};
    assert_rank_sees(layers, "PATH=/bin A B C=3");
    layers.options = "-envall -genvnone";
    assert_rank_sees(layers, "A=1 B=2");
}

TEST(envlist_passes_only_what_it_names)
{
    setenv("VOLLEY_TEST_LISTED", "1", 1);
    assert_rank_sees(
        (struct layers){"A=1", "B=2", .options = "-envlist VOLLEY_TEST_LISTED,VOLLEY_TEST_UNSET"},
        "A B VOLLEY_TEST_LISTED=1 VOLLEY_TEST_UNSET");
    unsetenv("VOLLEY_TEST_LISTED");
}

TEST(pwd_is_the_working_directory_and_fortran_output_is_unbuffered)
{
    assert_rank_sees((struct layers){"PWD=/n", .mpiexec = "PWD=/j"},
                     "PWD=/w GFORTRAN_UNBUFFERED_PRECONNECTED=y");
}

TEST(setting_a_variable_again_replaces_its_entry)
{
    struct environment env = {0};
    environment_set(&env, "A", "x=y");
    environment_set(&env, "AB", "");
    environment_set_number(&env, "A", 7);
    assert_strings(&env.entries, "A=7|AB=");
    environment_free(&env);
}
