#include "tests/unit/pmi_script.h"

TEST(fullinit_has_the_fields_that_libpmi2_insists_on)
{
    struct pmi_script script;
    script_open(&script, PMI_2_SLURM);
    script_ask(&script, "cmd=fullinit;pmirank=1;threaded=FALSE;",
               "cmd=fullinit-response;rc=0;pmi-version=2;pmi-subversion=0;rank=1;size=4;appnum=2;"
               "debugged=FALSE;pmiverbose=FALSE;");
    script_ask(&script, "cmd=job-getid;", "cmd=job-getid-response;rc=0;jobid=J;");
    script_close(&script);
}

TEST(libpmi2_gets_its_semicolons_back_from_a_job_that_it_does_not_name)
{
    struct pmi_script script;
    script_open(&script, PMI_2_SLURM);
    script_ask(&script, "cmd=kvs-put;key=k;value=;;a;;;", "cmd=kvs-put-response;rc=0;");
    assert_string_equal(kvs_get(script.host.kvs, "k"), ";a;");
    script_ask(&script, "cmd=kvs-get;jobid=;srcid=-1;key=k;",
               "cmd=kvs-get-response;rc=0;found=TRUE;value=;;a;;;");
    script_close(&script);
}

TEST(a_miss_is_no_error)
{
    struct pmi_script script;
    script_open(&script, PMI_2_SLURM);
    script_ask(&script, "cmd=info-getjobattr;key=k;",
               "cmd=info-getjobattr-response;rc=0;found=FALSE;");
    script_call(&script, "cmd=info-getnodeattr;key=k;wait=FALSE;", "node get k");
    script_finish(&script, true, NULL, "cmd=info-getnodeattr-response;rc=0;found=FALSE;");
    script_close(&script);
}

TEST(a_value_that_no_frame_can_hold_is_an_error_and_is_never_cut)
{
    struct pmi_script script;
    script_open(&script, PMI_2_MPICH);
    char *value = text_format("%0*d", PMI2_BODY_MAX, 0);
    kvs_put(script.host.kvs, "k", value);
    script_ask(&script, "cmd=kvs-get;thrid=t;key=k;",
               "cmd=kvs-get-response;thrid=t;rc=1;errmsg=value_too_long;");
    free(value);
    script_close(&script);
}

TEST(one_thread_overtakes_another_that_waits)
{
    struct pmi_script script;
    script_open(&script, PMI_2_MPICH);
    script_call(&script, "cmd=info-getnodeattr;thrid=0x1;key=k;wait=TRUE;", "node await k");
    script_ask(&script, "cmd=info-putnodeattr;thrid=0x2;key=k;value=v;",
               "cmd=info-putnodeattr-response;thrid=0x2;rc=0;");
    assert_drained(&script.host.asked, "node put k v\n");
    script_finish(&script, true, "v",
                  "cmd=info-getnodeattr-response;thrid=0x1;rc=0;found=TRUE;value=v;");
    script_close(&script);
}

TEST(a_lookup_is_answered_under_both_names)
{
    struct pmi_script script;
    script_open(&script, PMI_2_SLURM);
    script_call(&script, "cmd=name-lookup;name=s;infokeycount=0;", "lookup s");
    script_finish(&script, true, "p", "cmd=name-lookup-response;rc=0;found=TRUE;port=p;value=p;");
    script_close(&script);
}

TEST(a_ring_gives_the_values_that_face_the_rank)
{
    struct pmi_script script;
    script_open(&script, PMI_2_SLURM);
    script_call(&script, "cmd=ring;ring-count=1;ring-left=l;ring-right=r;", "barrier job:ring");
    assert_string_equal(kvs_get(script.host.kvs, "-ring-1-1-left"), "l");
    kvs_learn(script.host.kvs, "-ring-1-0-right", "zero");
    kvs_learn(script.host.kvs, "-ring-1-2-left", "two");
    script_finish(&script, true, NULL,
                  "cmd=ring-response;rc=0;ring-count=1;ring-left=zero;ring-right=two;");
    script_close(&script);
}

TEST(an_abort_without_a_code_is_a_failure)
{
    struct pmi_script script;
    script_open(&script, PMI_2_SLURM);
    script_call(&script, "cmd=abort;isworld=TRUE;msg=why;", "abort 1 'why'");
    script_close(&script);
}

TEST(after_finalize_the_next_program_starts_in_pmi1)
{
    struct pmi_script script;
    script_open(&script, PMI_2_MPICH);
    script_ask(&script, "cmd=finalize;", "cmd=finalize-response;rc=0;");
    assert_false(pmi_session_is_open(script.host.session));
    script.dialect = PMI_1;
    script_ask(&script, "cmd=get_appnum", "cmd=appnum rc=0 appnum=2");
    script_close(&script);
}

TEST(a_bad_request_is_explained)
{
    assert_pmi_refuses(PMI_2_MPICH, "cmd=get_maxes;", "no command");
    assert_pmi_refuses(PMI_2_SLURM, "cmd=kvs-put;key=k;", "has no value");
    assert_pmi_refuses(PMI_2_MPICH, "cmd=kvs-fence;thrid=;", "thrid");
}
