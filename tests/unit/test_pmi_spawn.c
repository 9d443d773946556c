#include "tests/unit/pmi_script.h"

#define BLOCK(lines) "mcmd=spawn\n" lines "\nendcmd"
#define ONLY_BLOCK(lines) BLOCK("totspawns=1\nspawnssofar=1\n" lines)

TEST(mpich_blocks_make_one_spawn_with_one_reply)
{
    struct pmi_script script;
    script_open(&script, PMI_1);
    script_ask(&script,
               BLOCK("nprocs=2\nexecname=a\ntotspawns=2\nspawnssofar=1\nargcnt=2\n"
                     "arg1=x y\narg2=e\\f\npreput_num=1\npreput_key_0=K\npreput_val_0=V\n"
                     "info_num=1\ninfo_key_0=wdir\ninfo_val_0=/my dir"),
               "");
    script_call(&script, BLOCK("nprocs=1\nexecname=b\ntotspawns=2\nspawnssofar=2\nargcnt=0"),
                "2*a|x y|e\\f{wdir|/my dir} 1*b{} {K|V}");
    script_finish(&script, true, "child", "cmd=spawn_result rc=0");
    script_close(&script);
}

TEST(intel_mpi_may_count_the_arguments_after_them)
{
    struct pmi_script script;
    script_open(&script, PMI_1);
    script_call(&script, ONLY_BLOCK("nprocs=1\nexecname=a\narg1=\narg2=two\nlines\nargcnt=2"),
                "1*a||two\nlines{} {}");
    script_finish(&script, false, NULL, "cmd=spawn_result rc=1 msg=refused");
    script_close(&script);
}

TEST(pmi2_fields_repeat_for_each_command)
{
    struct pmi_script script;
    script_open(&script, PMI_2_MPICH);
    script_call(&script,
                "cmd=spawn;ncmds=2;preputcount=1;ppkey0=K;ppval0=V;"
                "subcmd=a;maxprocs=2;argc=1;argv0=c=d;e;infokeycount=1;infokey0=host;infoval0=n;"
                "subcmd=b;maxprocs=3;argc=1;argv0=f;infokeycount=0;",
                "2*a|c=d;e{host|n} 3*b|f{} {K|V}");
    script_finish(&script, true, "child", "cmd=spawn-response;rc=0;jobid=child;");
    script_close(&script);
}

TEST(a_spawn_that_does_not_add_up_is_refused)
{
    assert_pmi_refuses(PMI_1, ONLY_BLOCK("nprocs=1"), "no program");
    assert_pmi_refuses(PMI_1, ONLY_BLOCK("nprocs=-1\nexecname=a"), "number of processes");
    assert_pmi_refuses(PMI_1, ONLY_BLOCK("nprocs=1\nexecname=a\nargcnt=1"), "number of arguments");
    assert_pmi_refuses(PMI_1, ONLY_BLOCK("nprocs=1\nexecname=a\ninfo_val_0=v"), "out of place");
    assert_pmi_refuses(PMI_1, ONLY_BLOCK("nprocs=1\nexecname=a\npreput_key_0=k"), "keys or values");
    assert_pmi_refuses(PMI_1, BLOCK("nprocs=1\nexecname=a\ntotspawns=2\nspawnssofar=2"),
                       "spawnssofar");
    assert_pmi_refuses(PMI_2_SLURM, "cmd=spawn;ncmds=2;subcmd=a;maxprocs=1;", "number of commands");
}
