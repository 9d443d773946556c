/* The requests of PMI-1.2. Every reply carries rc, which MPICH 4.0 needs on a miss. */
#include "pmi_wire/session.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

static int reply_with_number(struct pmi_session *session, const char *key, long value)
{
    session_begin_reply(session);
    session_add_status(session, true, NULL);
    session_add_number(session, key, value);
    return session_send_reply(session);
}

/* This line also opens a PMI-2 conversation, and comes again after MPI_Session_finalize. */
static int serve_init(struct pmi_session *session, struct error *err)
{
    const char *version = session_field(session, "pmi_version");
    bool is_pmi2 = text_equal(version, "2");
    if (!is_pmi2 && !text_equal(version, "1"))
        return error_set(err, "there is no PMI version '%s'", text_excerpt(bytes_of(version)).text);
    const char *subversion = session_field(session, "pmi_subversion");
    session->is_pmi_1_0 = !is_pmi2 && subversion && text_equal(subversion, "0");
    session_begin_reply(session);
    session_add(session, "pmi_version", version);
    session_add(session, "pmi_subversion", is_pmi2 ? "0" : "2");
    session_add_status(session, true, NULL);
    session_send_reply(session);
    session->open = true;
    if (is_pmi2)
        session->decoder.dialect = PMI_2_UNKNOWN;
    return 0;
}

static int serve_initack(struct pmi_session *session, struct error *err)
{
    if (session_identify(session, session_field(session, "pmiid"), err) < 0)
        return -1;
    char *lines = text_format("cmd=initack\ncmd=set size=%u\ncmd=set rank=%u\ncmd=set debug=0\n",
                              session->identity.size, session->identity.rank);
    session_send_lines(session, lines);
    free(lines);
    return 0;
}

/* Intel MPI sends no init after this. */
static int serve_singinit(struct pmi_session *session, struct error *err UNUSED)
{
    session->open = true;
    session_begin_reply(session);
    session_add(session, "versionok", "yes");
    session_add(session, "stdio", "no");
    session_add(session, "kvsname", session->identity.job);
    return session_send_reply(session);
}

static int serve_finalize(struct pmi_session *session, struct error *err UNUSED)
{
    session->open = false;
    return session_reply_status(session, true, NULL);
}

static int serve_maxes(struct pmi_session *session, struct error *err UNUSED)
{
    session_begin_reply(session);
    session_add_status(session, true, NULL);
    session_add_number(session, "kvsname_max", PMI_NAME_MAX);
    session_add_number(session, "keylen_max", PMI_KEY_MAX);
    session_add_number(session, "vallen_max",
                       session->is_pmi_1_0 ? PMI_1_0_VALUE_MAX : PMI_VALUE_MAX);
    return session_send_reply(session);
}

static int serve_appnum(struct pmi_session *session, struct error *err UNUSED)
{
    return reply_with_number(session, "appnum", session->identity.appnum);
}

/* The host keeps it under PMI-2's name for it. -1 is unknown. */
static int serve_universe_size(struct pmi_session *session, struct error *err UNUSED)
{
    uint32_t size;
    const char *text = session->host->get(session->arg, session->identity.job, "universeSize");
    return reply_with_number(session, "size",
                             text_to_number(text, INT32_MAX, &size) ? (long)size : -1);
}

static int serve_kvsname(struct pmi_session *session, struct error *err UNUSED)
{
    session_begin_reply(session);
    session_add_status(session, true, NULL);
    session_add(session, "kvsname", session->identity.job);
    return session_send_reply(session);
}

static void add_result(struct pmi_session *session, const char *key, const char *value)
{
    bool ok = value && session_can_carry(session, value);
    session_add_status(session, ok, value ? "value_cannot_be_sent_in_PMI-1" : "not_found");
    if (ok)
        session_add(session, key, value);
}

static int serve_get(struct pmi_session *session, struct error *err UNUSED)
{
    const char *value = session->host->get(session->arg, session_field(session, "kvsname"),
                                           session_field(session, "key"));
    session_begin_reply(session);
    add_result(session, "value", value);
    return session_send_reply(session);
}

static int enter_barrier(struct pmi_session *session, const struct pmi_group *group,
                         struct error *err)
{
    uint32_t call =
        session_begin_call(session, *group->tag ? group->tag : NULL, session_finish_plainly);
    return session->host->barrier(session->arg, call, group, err);
}

static int enter_listed_barrier(struct pmi_session *session, struct bytes list, const char *tag,
                                struct error *err)
{
    uint32_t *ranks = NULL;
    size_t count = 0;
    bool valid = true;
    do {
        ranks = memory_grow(ranks, count, sizeof *ranks);
        valid = bytes_to_number(bytes_split(&list, ','), session->identity.size - 1, &ranks[count]);
        count++;
    } while (valid && list.len > 0);
    struct pmi_group group = {PMI_GROUP_LIST, ranks, count, tag};
    int result = valid ? enter_barrier(session, &group, err)
                       : error_set(err, "a barrier's group is not a list of this job's ranks");
    free(ranks);
    return result;
}

/* A group is "WORLD:TAG", "NODE:TAG" or "0,2,5:TAG". */
static int serve_barrier(struct pmi_session *session, struct error *err)
{
    const char *text = session_field(session, "group");
    if (!text)
        return enter_barrier(session, &(struct pmi_group){.kind = PMI_GROUP_JOB, .tag = ""}, err);
    struct bytes rest = bytes_of(text);
    struct bytes members = bytes_split(&rest, ':');
    const char *tag = rest.data;
    if (!session_can_echo(session, tag))
        return error_set(err, "a barrier's group has no tag that can be sent back");
    if (bytes_equal(members, bytes_of("WORLD")))
        return enter_barrier(session, &(struct pmi_group){.kind = PMI_GROUP_JOB, .tag = tag}, err);
    if (bytes_equal(members, bytes_of("NODE")))
        return enter_barrier(session, &(struct pmi_group){.kind = PMI_GROUP_NODE, .tag = tag}, err);
    return enter_listed_barrier(session, members, tag, err);
}

static int serve_publish(struct pmi_session *session, struct error *err UNUSED)
{
    const char *port = session_field(session, "port");
    if (!session_can_carry(session, port))
        return session_reply_status(session, false, "port_is_empty_or_holds_a_space");
    uint32_t call = session_begin_call(session, NULL, session_finish_plainly);
    session->host->publish(session->arg, call, session_field(session, "service"), port);
    return 0;
}

static void finish_lookup(struct pmi_session *session, const struct pmi_call *call UNUSED, bool ok,
                          const char *value)
{
    add_result(session, "port", ok ? value : NULL);
}

static int serve_lookup(struct pmi_session *session, struct error *err UNUSED)
{
    uint32_t call = session_begin_call(session, NULL, finish_lookup);
    session->host->lookup(session->arg, call, session_field(session, "service"));
    return 0;
}

static int serve_unpublish(struct pmi_session *session, struct error *err UNUSED)
{
    uint32_t call = session_begin_call(session, NULL, session_finish_plainly);
    session->host->unpublish(session->arg, call, session_field(session, "service"));
    return 0;
}

static int serve_spawn(struct pmi_session *session, struct error *err)
{
    int complete = pmi_spawn_add_block(&session->spawn, &session->request, err);
    if (complete <= 0)
        return complete;
    uint32_t call = session_begin_call(session, NULL, session_finish_plainly);
    session->host->spawn(session->arg, call, &session->spawn);
    pmi_spawn_free(&session->spawn);
    return 0;
}

static int serve_wait(struct pmi_session *session, struct error *err)
{
    struct wait_record record;
    if (!wait_record_read(&record, &session->request))
        return error_set(err, "a malformed record of a wait");
    if (session->host->wait)
        session->host->wait(session->arg, &record);
    return 0;
}

const struct pmi_handler pmi1_handlers[] = {
    {"get", "get_result", serve_get, {"kvsname", "key"}},
    {"put", "put_result", session_put, {"kvsname", "key", "value"}},
    {"barrier_in", "barrier_out", serve_barrier, {0}},
    {"init", "response_to_init", serve_init, {"pmi_version"}},
    {"initack", NULL, serve_initack, {"pmiid"}},
    {"singinit", "singinit_info", serve_singinit, {0}},
    {"get_maxes", "maxes", serve_maxes, {0}},
    {"get_appnum", "appnum", serve_appnum, {0}},
    {"get_my_kvsname", "my_kvsname", serve_kvsname, {0}},
    {"get_universe_size", "universe_size", serve_universe_size, {0}},
    {"publish_name", "publish_result", serve_publish, {"service", "port"}},
    {"lookup_name", "lookup_result", serve_lookup, {"service"}},
    {"unpublish_name", "unpublish_result", serve_unpublish, {"service"}},
    {"spawn", "spawn_result", serve_spawn, {0}},
    {"abort", NULL, session_abort, {0}},
    {"finalize", "finalize_ack", serve_finalize, {0}},
    {WAIT_RECORD_REQUEST, NULL, serve_wait, {0}},
    {0},
};
