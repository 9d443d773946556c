#include "bootstrap/allocation/allocation.h"
#include "bootstrap/allocation/slurm_gres.h"
#include "tests/unit/check.h"

#include <stdio.h>
#include <sys/mman.h>

#define ENV(...) ((char *[]){__VA_ARGS__, NULL})

/* A file with no name, and the variable that leads to it. */
struct node_file {
    FILE *stream;
    char variable[64];
};

static struct node_file node_file_open(const char *name, struct bytes text)
{
    struct node_file file = {.stream = fdopen(memfd_create("nodes", MFD_CLOEXEC), "w")};
    assert_non_null(file.stream);
    fwrite(text.data, 1, text.len, file.stream);
    fflush(file.stream);
    snprintf(file.variable, sizeof file.variable, "%s=/proc/self/fd/%d", name, fileno(file.stream));
    return file;
}

static struct allocation read_from(char *const *envp)
{
    struct allocation allocation = {0};
    struct error err = {""};
    int result = allocation_read(&allocation, envp, NULL, &err);
    assert_string_equal(err.text, "");
    assert_int_equal(result, 0);
    return allocation;
}

/* EXPECTED has "NAME:SLOTS@PLACE" for each host. */
static void assert_hosts(char *const *envp, enum scheduler scheduler, const char *expected)
{
    struct allocation allocation = read_from(envp);
    struct strings seen = {0};
    for (size_t i = 0; i < allocation.hosts.count; i++) {
        const struct host *host = &allocation.hosts.hosts[i];
        strings_adopt(&seen,
                      text_format("%s:%u@%u", host->name, host->slots, allocation.positions[i]));
    }
    assert_strings(&seen, expected);
    assert_int_equal(allocation.scheduler, scheduler);
    assert_int_equal(allocation_detect(envp), scheduler);
    strings_free(&seen);
    allocation_free(&allocation);
}

static void assert_refused(char *const *envp, const char *rmk, const char *complaint)
{
    struct allocation allocation = {0};
    struct error err;
    assert_int_equal(allocation_read(&allocation, envp, rmk, &err), -1);
    assert_contains(err.text, complaint);
    assert_int_equal(allocation.hosts.count, 0);
}

static void assert_file_hosts(const char *variable, const char *text, enum scheduler scheduler,
                              const char *expected)
{
    struct node_file file = node_file_open(variable, bytes_of(text));
    assert_hosts(ENV(file.variable), scheduler, expected);
    fclose(file.stream);
}

static void assert_file_refused(const char *variable, struct bytes text, const char *complaint)
{
    struct node_file file = node_file_open(variable, text);
    assert_refused(ENV(file.variable), NULL, complaint);
    assert_refused(ENV(file.variable), NULL, variable);
    fclose(file.stream);
}

TEST(other_variables_make_no_allocation)
{
    assert_hosts(ENV("PATH=/bin", "SLURM_CONF=/etc/s", "PBS_NODEFILE=", "PBS_NODEFILES=x", ""),
                 SCHEDULER_NONE, "");
    assert_hosts(ENV("SGE_ROOT=/sge", "JOB_ID=7", "NSLOTS=1"), SCHEDULER_NONE, "");
}

TEST(slurm_comes_before_the_schedulers_that_it_imitates)
{
    assert_int_equal(allocation_detect(ENV("PBS_NODEFILE=f", "SLURM_NODELIST=a", "LSB_HOSTS=a")),
                     SCHEDULER_SLURM);
    assert_string_equal(scheduler_name(SCHEDULER_SLURM), "Slurm");
}

TEST(rmk_chooses_the_scheduler)
{
    char **envp = ENV("SLURM_NODELIST=a", "LSB_MCPU_HOSTS=a 2");
    const char *names[] = {"user", "none", "LSF"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct allocation allocation = {0};
        struct error err;
        assert_int_equal(allocation_read(&allocation, envp, names[i], &err), 0);
        assert_int_equal(allocation.scheduler, i == 2 ? SCHEDULER_LSF : SCHEDULER_NONE);
        allocation_free(&allocation);
    }
    assert_refused(envp, "pbs", "PBS_NODEFILE is not set");
    assert_refused(envp, "sge", "PE_HOSTFILE is not set");
    assert_refused(envp, "cobalt", "COBALT_NODEFILE is not set");
    assert_refused(envp, "ll", "LOADL_HOSTFILE is not set");
    assert_refused(envp, "condor", "unknown resource manager 'condor'");
}

TEST(a_job_without_its_hosts_is_an_error)
{
    assert_refused(ENV("SLURM_TASKS_PER_NODE=1"), NULL, "SLURM_JOB_NODELIST is not set");
    assert_refused(ENV("LSB_HOSTS=a"), NULL, "LSB_MCPU_HOSTS is not set");
    assert_refused(ENV("LSB_HOSTS=a"), NULL, "-rmk none");
}

TEST(the_number_of_a_job_alone_makes_no_allocation)
{
    assert_hosts(ENV("SLURM_JOB_ID=1", "PBS_JOBID=1.server", "LSB_JOBID=1"), SCHEDULER_NONE, "");
    assert_hosts(ENV("SLURM_JOB_ID=1", "LSB_MCPU_HOSTS=a 2"), SCHEDULER_LSF, "a:2@0");
    assert_true(scheduler_is_present(ENV("SLURM_JOB_ID=1")));
    assert_false(scheduler_is_present(ENV("JOB_ID=1")));
}

TEST(a_step_asks_for_all_gpus_only_if_it_would_inherit_too_few)
{
    static const struct {
        const char *description;
        uint32_t group;
        const char *request;
    } cases[] = {
        {"JobId=1 JobName=gpu TresPerTask=cpu=2 \n", 0, ""},
        {"JobId=1 TresPerNode=gres:gpu:4,gres:nic:1 \n", 0, ""},
        {"JobId=1 NtasksPerTRES=2 \n", 0, "SLURM_GPUS_PER_SOCKET=1"},
        {"JobId=1 TresPerNode=gres:nic:1,gres/fpga:2 TresPerTask=gres:gpu:1 \n", 0,
         "SLURM_GRES=nic:1,fpga:2|SLURM_GPUS_PER_SOCKET=1"},
        {"JobId=1 TresPerJob=gpu:a:8 TresPerNode=gpu:a:4 \n", 0, "SLURM_GRES=gpu:a:4"},
        {"JobId=1 \nJobId=2 TresPerJob=gres:gpu:2 \n", 0, ""},
        {"JobId=1 \nJobId=2 TresPerJob=gres:gpu:2 \n", 1, "SLURM_GPUS_PER_SOCKET=1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct strings env = {0};
        slurm_gres_request(cases[i].description, cases[i].group, &env);
        assert_strings(&env, cases[i].request);
        strings_free(&env);
    }
}

TEST(slurm_lists_keep_padding_and_order)
{
    assert_hosts(ENV("SLURM_JOB_NODELIST=n[08-10,3],x", "SLURM_TASKS_PER_NODE=4(x3),2,1"),
                 SCHEDULER_SLURM, "n08:4@0|n09:4@0|n10:4@0|n3:2@0|x:1@0");
    assert_hosts(ENV("SLURM_NODELIST=r[1-2]n[1-2]-ib", "SLURM_TASKS_PER_NODE=1(x4)"),
                 SCHEDULER_SLURM, "r1n1-ib:1@0|r1n2-ib:1@0|r2n1-ib:1@0|r2n2-ib:1@0");
    assert_hosts(ENV("SLURM_JOB_NODELIST=a,a,b,a", "SLURM_TASKS_PER_NODE=1,2,3,4"), SCHEDULER_SLURM,
                 "a:7@0|b:3@0");
}

TEST(slurm_slots_are_tasks_and_not_cpus)
{
    assert_hosts(ENV("SLURM_JOB_NODELIST=n[1-2]", "SLURM_TASKS_PER_NODE=1(x2)",
                     "SLURM_JOB_CPUS_PER_NODE=4(x2)", "SLURM_CPUS_PER_TASK=4"),
                 SCHEDULER_SLURM, "n1:1@0|n2:1@0");
}

TEST(a_smaller_step_leaves_the_whole_job)
{
    assert_hosts(ENV("SLURM_JOB_NODELIST=n[1-3]", "SLURM_JOB_CPUS_PER_NODE=4(x2),1",
                     "SLURM_STEP_ID=0", "SLURM_STEP_NODELIST=n1", "SLURM_TASKS_PER_NODE=1",
                     "SLURM_CPUS_PER_TASK=2"),
                 SCHEDULER_SLURM, "n1:2@0|n2:2@0|n3:1@0");
}

TEST(every_group_of_a_heterogeneous_job_is_read)
{
    char **envp =
        ENV("SLURM_HET_SIZE=2", "SLURM_JOB_NODELIST=n[3-4]", "SLURM_TASKS_PER_NODE=2,1",
            "SLURM_JOB_NODELIST_HET_GROUP_0=n[3-4]", "SLURM_TASKS_PER_NODE_HET_GROUP_0=2,1",
            "SLURM_JOB_NODELIST_HET_GROUP_1=n1", "SLURM_TASKS_PER_NODE_HET_GROUP_1=3");
    assert_hosts(envp, SCHEDULER_SLURM, "n3:2@0|n4:1@0|n1:3@1");
    struct allocation allocation = read_from(envp);
    assert_true(allocation.heterogeneous);
    allocation_free(&allocation);

    envp[0] = "SLURM_HET_SIZE=3";
    assert_refused(envp, NULL, "SLURM_JOB_NODELIST_HET_GROUP_2 is not set");
    envp[0] = "SLURM_HET_SIZE=two";
    assert_refused(envp, NULL, "SLURM_HET_SIZE: 'two'");
}

TEST(a_heterogeneous_step_does_not_make_the_job_so)
{
    assert_hosts(ENV("SLURM_HET_SIZE=2", "SLURM_STEP_ID=0", "SLURM_JOB_NODELIST=a,b",
                     "SLURM_TASKS_PER_NODE=1", "SLURM_JOB_CPUS_PER_NODE=2(x2)"),
                 SCHEDULER_SLURM, "a:2@0|b:2@0");
}

TEST(bad_slurm_variables_are_named)
{
    static const struct {
        char *nodes;
        char *tasks;
        const char *complaint;
    } cases[] = {
        {"SLURM_JOB_NODELIST=n[1-", "SLURM_TASKS_PER_NODE=1", "SLURM_JOB_NODELIST: bad host"},
        {"SLURM_JOB_NODELIST=-oX", "SLURM_TASKS_PER_NODE=1", "SLURM_JOB_NODELIST: bad host"},
        {"SLURM_JOB_NODELIST=bob@a", "SLURM_TASKS_PER_NODE=1", "not a list of nodes"},
        {"SLURM_JOB_NODELIST=a", "OTHER=1", "SLURM_TASKS_PER_NODE is not set"},
        {"SLURM_JOB_NODELIST=a,b", "SLURM_TASKS_PER_NODE=1", "has 1 count for 2 nodes"},
        {"SLURM_JOB_NODELIST=a", "SLURM_TASKS_PER_NODE=1(x2)", "has 2 counts for 1 node"},
        {"SLURM_JOB_NODELIST=a", "SLURM_TASKS_PER_NODE=1(x1", "SLURM_TASKS_PER_NODE: '1(x1'"},
        {"SLURM_JOB_NODELIST=a", "SLURM_TASKS_PER_NODE=1(x4000000000)", "is not a count"},
        {"SLURM_JOB_NODELIST=a", "SLURM_TASKS_PER_NODE=1(x1000000),1(x1000000)", "the limit"},
        {"SLURM_JOB_NODELIST=a", "SLURM_TASKS_PER_NODE=0", "no node has a task"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(ENV(cases[i].nodes, cases[i].tasks), NULL, cases[i].complaint);
}

TEST(a_pbs_host_keeps_its_first_line_and_all_its_slots)
{
    assert_file_hosts("PBS_NODEFILE", "a.site\nb.site\nb.site\nc.site\nA.SITE", SCHEDULER_PBS,
                      "a.site:2@0|b.site:2@1|c.site:1@3");
    assert_file_hosts("COBALT_NODEFILE", "a \r\n\n b\n", SCHEDULER_COBALT, "a:1@0|b:1@1");
    assert_file_hosts("PBS_NODEFILE",
                      "\xef\xbb\xbf"
                      "a # mine\r\n#b\r\n",
                      SCHEDULER_PBS, "a:1@0");
    assert_file_hosts("LSB_DJOB_HOSTFILE", "a\nb\nb\n", SCHEDULER_LSF, "a:1@0|b:2@1");
    assert_file_hosts("LOADL_HOSTFILE", "a\na\n", SCHEDULER_LOADLEVELER, "a:2@0");
}

TEST(grid_engine_may_name_a_host_for_each_queue)
{
    assert_file_hosts("PE_HOSTFILE",
                      "a 2 all.q@a UNDEFINED\nb 1 all.q@b 0,0:0,1\na 3 x.q@a <NULL>\n",
                      SCHEDULER_GRID_ENGINE, "a:5@0|b:1@1");
    assert_file_refused("PE_HOSTFILE", LITERAL("a 1\nb all.q\n"), ":2: after 'b'");
}

TEST(lsf_gives_pairs)
{
    assert_hosts(ENV("LSB_MCPU_HOSTS=a 1 b 42  a 2 "), SCHEDULER_LSF, "a:3@0|b:42@1");
    assert_refused(ENV("LSB_MCPU_HOSTS=a 1 b"), NULL, "LSB_MCPU_HOSTS: after 'b'");
    assert_refused(ENV("LSB_MCPU_HOSTS= "), NULL, "LSB_MCPU_HOSTS names no host");
    assert_refused(ENV("LSB_MCPU_HOSTS=a 67108864 a 1"), NULL, "the limit");
}

TEST(a_bad_node_file_is_named)
{
    assert_refused(ENV("PBS_NODEFILE=/absent/nodes"), NULL, "cannot open /absent/nodes");
    assert_refused(ENV("PBS_NODEFILE=/"), NULL, "cannot read /");
    assert_refused(ENV("PBS_NODEFILE=/dev/zero"), NULL, "not text");
    assert_file_refused("PBS_NODEFILE", LITERAL("\n"), "names no host");
    assert_file_refused("PBS_NODEFILE", LITERAL("a\nb c\n"), ":2: 'b c' is not a host name");
    assert_file_refused("PBS_NODEFILE", LITERAL("n[1-4]\n"), "is not a host name");
    assert_file_refused("PBS_NODEFILE", LITERAL("-oProxyCommand=x\n"), ":1: bad host");
    assert_file_refused("PBS_NODEFILE", LITERAL("a\0b\nc\n"), "not text");
}

TEST(a_large_machine_has_a_line_for_each_slot)
{
    enum {
        NODES = 100000,
        SLOTS = 8
    };
    struct buffer text = {0};
    for (int line = 0; line < NODES * SLOTS; line++)
        buffer_printf(&text, "n%d.site\n", line % NODES);
    struct node_file file = node_file_open("PBS_NODEFILE", buffer_bytes(&text));
    struct allocation allocation = read_from(ENV(file.variable));
    size_t index = 0;
    assert_int_equal(allocation.hosts.count, NODES);
    assert_true(allocation_find(&allocation, "n99999", &index));
    assert_int_equal(allocation.hosts.hosts[index].slots, SLOTS);
    assert_int_equal(allocation.positions[index], NODES - 1);
    allocation_free(&allocation);
    fclose(file.stream);
    buffer_free(&text);
}

TEST(names_are_found_unless_they_are_ambiguous)
{
    static const struct {
        const char *name;
        int index;
    } cases[] = {
        {"A.X", 0}, {"a", 0},  {"a.y", -1}, {"B", 1},        {"b.x", 1}, {"c", -1},
        {"c.y", 3}, {"d", -1}, {"10", -1},  {"10.0.0.1", 4}, {".a", -1}, {"", -1},
    };
    struct allocation allocation =
        read_from(ENV("LSB_MCPU_HOSTS=a.x 1 b 1 c.x 1 c.y 1 10.0.0.1 1"));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        size_t index = 0;
        bool found = allocation_find(&allocation, cases[i].name, &index);
        assert_int_equal(found ? (int)index : -1, cases[i].index);
    }
    allocation_free(&allocation);
    assert_false(allocation_find(&allocation, "a", &(size_t){0}));
}
