#include "tests/unit/pmi_script.h"

TEST(the_handshake_suits_every_client)
{
    struct pmi_script script;
    script_open(&script, PMI_1);
    script_ask(&script, "cmd=get_maxes",
               "cmd=maxes rc=0 kvsname_max=256 keylen_max=64 vallen_max=65536");
    script_ask(&script, "cmd=get_appnum", "cmd=appnum rc=0 appnum=2");
    script_ask(&script, "cmd=get_my_kvsname", "cmd=my_kvsname rc=0 kvsname=J");
    script_ask(&script, "cmd=get_universe_size", "cmd=universe_size rc=0 size=-1");
    script_close(&script);
}

TEST(init_may_repeat_and_holds_until_finalize)
{
    struct pmi_script script;
    script_open(&script, PMI_1);
    assert_false(pmi_session_is_open(script.host.session));
    for (int i = 0; i < 2; i++) {
        script_ask(&script, "cmd=init pmi_version=1 pmi_subversion=1",
                   "cmd=response_to_init pmi_version=1 pmi_subversion=2 rc=0");
        assert_true(pmi_session_is_open(script.host.session));
    }
    script_ask(&script, "cmd=finalize", "cmd=finalize_ack rc=0");
    assert_false(pmi_session_is_open(script.host.session));
    script_close(&script);
}

TEST(a_client_on_a_port_must_first_claim_a_rank_of_ours)
{
    const char *refused[] = {"cmd=get_my_kvsname\n", "cmd=initack pmiid=3\n",
                             "cmd=initack pmiid=x\n"};
    struct fake_pmi_host host;
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        fake_pmi_host_open(&host, false);
        assert_false(fake_pmi_host_feed(&host, bytes_of(refused[i])));
        fake_pmi_host_close(&host);
    }
    fake_pmi_host_open(&host, false);
    assert_true(fake_pmi_host_feed(&host, LITERAL("cmd=initack pmiid=1\n")));
    assert_drained(&host.sent, "cmd=initack\ncmd=set size=4\ncmd=set rank=1\ncmd=set debug=0\n");
    fake_pmi_host_close(&host);
}

TEST(a_singleton_is_greeted_and_needs_no_init)
{
    struct pmi_script script;
    script_open(&script, PMI_1);
    pmi_session_greet_singleton(script.host.session);
    assert_drained(&script.host.sent, "cmd=singinit authtype=none\n");
    script_ask(&script, "cmd=singinit pmi_version=1 stdio=yes authtype=none",
               "cmd=singinit_info versionok=yes stdio=no kvsname=J");
    assert_true(pmi_session_is_open(script.host.session));
    script_close(&script);
}

TEST(a_value_of_a_mebibyte_comes_back_whole)
{
    struct pmi_script script;
    script_open(&script, PMI_1);
    char *put = text_format("cmd=put kvsname=J key=k value=%0*d", 1 << 20, 7);
    char *reply = text_format("cmd=get_result rc=0 value=%0*d", 1 << 20, 7);
    script_ask(&script, put, "cmd=put_result rc=0");
    script_ask(&script, "cmd=get kvsname=J key=k", reply);
    free(put);
    free(reply);
    script_close(&script);
}

TEST(a_put_that_is_refused_leaves_a_miss_with_a_one_word_reason)
{
    struct pmi_script script;
    script_open(&script, PMI_1);
    script_ask(&script, "cmd=put kvsname=other key=k value=v",
               "cmd=put_result rc=1 msg=not_your_job");
    script_ask(&script, "cmd=put kvsname=J key=k value=a b",
               "cmd=put_result rc=1 msg=value_is_empty_or_holds_a_separator");
    script_ask(&script, "cmd=get kvsname=J key=k", "cmd=get_result rc=1 msg=not_found");
    script_close(&script);
}

TEST(a_reply_never_holds_a_space_or_an_empty_value)
{
    const char *values[] = {"a b", ""};
    struct pmi_script script;
    script_open(&script, PMI_1);
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        kvs_put(script.host.kvs, "k", values[i]);
        script_ask(&script, "cmd=get kvsname=J key=k",
                   "cmd=get_result rc=1 msg=value_cannot_be_sent_in_PMI-1");
    }
    script_close(&script);
}

TEST(a_request_behind_a_barrier_waits_for_it)
{
    struct pmi_script script;
    script_open(&script, PMI_1);
    script_call(&script, "cmd=barrier_in\ncmd=get_appnum", "barrier job:");
    script_finish(&script, true, NULL, "cmd=barrier_out rc=0");
    script_ask(&script, "", "cmd=appnum rc=0 appnum=2");
    script_close(&script);
}

TEST(an_abort_overtakes_a_barrier)
{
    struct pmi_script script;
    script_open(&script, PMI_1);
    script_call(&script, "cmd=barrier_in", "barrier job:");
    script_call(&script, "cmd=abort exitcode=-7 message=it went wrong", "abort -7 'it went wrong'");
    script_call(&script, "cmd=abort exitcode=4294967296", "abort 1 ''");
    script_close(&script);
}

TEST(group_barriers_overlap_and_echo_their_tags)
{
    struct pmi_script script;
    script_open(&script, PMI_1);
    script_call(&script, "cmd=barrier_in group=WORLD:a", "barrier job:a");
    script_call(&script, "cmd=barrier_in group=NODE:b", "barrier node:b");
    script_call(&script, "cmd=barrier_in group=1,3:c", "barrier ranks 1 3:c");
    script_finish(&script, true, NULL, "cmd=barrier_out tag=c rc=0");
    script_finish(&script, true, NULL, "");
    script_close(&script);
}

/* The client could change to PMI-2 meanwhile, where no frame would hold the reply. */
TEST(a_tag_too_long_to_echo_is_refused)
{
    char *request = text_format("cmd=barrier_in group=WORLD:%0*d", PMI2_BODY_MAX, 0);
    assert_pmi_refuses(PMI_1, request, "tag");
    free(request);
}

TEST(pending_calls_are_bounded)
{
    struct fake_pmi_host host;
    fake_pmi_host_open(&host, true);
    for (int i = 0; i <= PMI_CALLS_MAX; i++) {
        bool accepted = fake_pmi_host_feed(&host, LITERAL("cmd=barrier_in group=WORLD:t\n"));
        assert_int_equal(accepted, i < PMI_CALLS_MAX);
    }
    assert_contains(host.err.text, "limit");
    fake_pmi_host_close(&host);
}

TEST(names_are_published_looked_up_and_withdrawn)
{
    struct pmi_script script;
    script_open(&script, PMI_1);
    script_call(&script, "cmd=publish_name service=my name port=p", "publish my name at p");
    script_finish(&script, true, NULL, "cmd=publish_result rc=0");
    script_call(&script, "cmd=lookup_name service=s", "lookup s");
    script_finish(&script, true, "p", "cmd=lookup_result rc=0 port=p");
    script_call(&script, "cmd=unpublish_name service=s", "unpublish s");
    script_finish(&script, false, NULL, "cmd=unpublish_result rc=1 msg=refused");
    script_close(&script);
}

TEST(a_bad_request_is_explained)
{
    assert_pmi_refuses(PMI_1, "cmd=dance", "no command 'dance'");
    assert_pmi_refuses(PMI_1, "cmd=put kvsname=J key=k", "has no value");
    assert_pmi_refuses(PMI_1, "cmd=init pmi_version=3", "no PMI version '3'");
    assert_pmi_refuses(PMI_1, "cmd=barrier_in group=WORLD", "no tag");
    assert_pmi_refuses(PMI_1, "cmd=barrier_in group=1,4:t", "this job's ranks");
}
