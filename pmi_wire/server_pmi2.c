/* The requests of PMI-2, with replies that suit both MPICH's client and Slurm's libpmi2. */
#include "pmi_wire/session.h"

#include "base/text.h"

#include <stdio.h>
#include <strings.h>

static uint32_t begin_call(struct pmi_session *session, pmi_finisher *finisher)
{
    return session_begin_call(session, session_field(session, "thrid"), finisher);
}

static int serve_fullinit(struct pmi_session *session, struct error *err)
{
    /* Through a port, libpmi2 sends srcid and MPICH sends pmirank. */
    const char *claim = session_field(session, "srcid");
    if (session_identify(session, claim ? claim : session_field(session, "pmirank"), err) < 0)
        return -1;
    const struct pmi_identity *identity = &session->identity;
    session->open = true;
    session_begin_reply(session);
    session_add_status(session, true, NULL);
    session_add(session, "pmi-version", "2");
    session_add(session, "pmi-subversion", "0");
    session_add_number(session, "rank", identity->rank);
    session_add_number(session, "size", identity->size);
    session_add_number(session, "appnum", identity->appnum);
    if (identity->parent_job)
        session_add(session, "spawner-jobid", identity->parent_job);
    session_add(session, "debugged", "FALSE");
    session_add(session, "pmiverbose", "FALSE");
    return session_send_reply(session);
}

/* The next program of a wrapper script starts again with a PMI-1 line. */
static int serve_finalize(struct pmi_session *session, struct error *err UNUSED)
{
    session_reply_status(session, true, NULL);
    session->open = false;
    session->decoder.dialect = PMI_1;
    return 0;
}

static int serve_job_id(struct pmi_session *session, struct error *err UNUSED)
{
    session_begin_reply(session);
    session_add_status(session, true, NULL);
    session_add(session, "jobid", session->identity.job);
    return session_send_reply(session);
}

/* A miss is no error: libpmi2 gives up on any rc but 0. */
static void finish_get(struct pmi_session *session, const struct pmi_call *call UNUSED,
                       bool ok UNUSED, const char *value)
{
    bool can_send = !value || session_can_carry(session, value);
    session_add_status(session, can_send, "value_cannot_be_sent_in_this_dialect");
    session_add(session, "found", value && can_send ? "TRUE" : "FALSE");
    if (value && can_send)
        session_add(session, "value", value);
}

/* Job attributes live in the job's KVS too. */
static int serve_get(struct pmi_session *session, struct error *err UNUSED)
{
    const char *job = session_field(session, "jobid");
    if (!job || !*job)
        job = session->identity.job;
    const char *value = session->host->get(session->arg, job, session_field(session, "key"));
    session_begin_reply(session);
    finish_get(session, NULL, true, value);
    return session_send_reply(session);
}

static int enter_job_barrier(struct pmi_session *session, const char *tag, pmi_finisher *finisher,
                             struct error *err)
{
    struct pmi_group everyone = {.kind = PMI_GROUP_JOB, .tag = tag};
    return session->host->barrier(session->arg, begin_call(session, finisher), &everyone, err);
}

static int serve_fence(struct pmi_session *session, struct error *err)
{
    return enter_job_barrier(session, "", session_finish_plainly, err);
}

static int serve_node_put(struct pmi_session *session, struct error *err UNUSED)
{
    const char *value = session_field(session, "value");
    bool ok = session_can_carry(session, value);
    if (ok)
        session->host->node_put(session->arg, session_field(session, "key"), value);
    return session_reply_status(session, ok, "value_is_empty_or_holds_a_separator");
}

static int serve_node_get(struct pmi_session *session, struct error *err UNUSED)
{
    const char *wait = session_field(session, "wait");
    session->host->node_get(session->arg, begin_call(session, finish_get),
                            session_field(session, "key"), wait && strcasecmp(wait, "TRUE") == 0);
    return 0;
}

/* A ring is two puts, a barrier and two gets. Two rings in a row use different keys, so that a
 * rank that is already in the next one overwrites nothing that is still to be read. */
struct ring_key {
    char text[48];
};

static struct ring_key ring_key(const struct pmi_session *session, uint32_t rank, const char *side)
{
    struct ring_key key;
    snprintf(key.text, sizeof key.text, "-ring-%u-%u-%s", session->rings % 2, rank, side);
    return key;
}

static const char *ring_get(const struct pmi_session *session, uint32_t step, const char *side)
{
    const struct pmi_identity *identity = &session->identity;
    struct ring_key key = ring_key(session, (identity->rank + step) % identity->size, side);
    return session->host->get(session->arg, identity->job, key.text);
}

static void finish_ring(struct pmi_session *session, const struct pmi_call *call UNUSED, bool ok,
                        const char *value UNUSED)
{
    const char *left = ring_get(session, session->identity.size - 1, "right");
    const char *right = ring_get(session, 1, "left");
    ok = ok && left && right;
    session_add_status(session, ok, "no_neighbour");
    if (!ok)
        return;
    session_add_number(session, "ring-count", session->identity.rank);
    session_add(session, "ring-left", left);
    session_add(session, "ring-right", right);
}

static int serve_ring(struct pmi_session *session, struct error *err)
{
    uint32_t rank = session->identity.rank;
    session->rings++;
    session->host->put(session->arg, ring_key(session, rank, "left").text,
                       session_field(session, "ring-left"));
    session->host->put(session->arg, ring_key(session, rank, "right").text,
                       session_field(session, "ring-right"));
    return enter_job_barrier(session, "ring", finish_ring, err);
}

static int serve_publish(struct pmi_session *session, struct error *err UNUSED)
{
    session->host->publish(session->arg, begin_call(session, session_finish_plainly),
                           session_field(session, "name"), session_field(session, "port"));
    return 0;
}

/* libpmi2 reads value, and MPICH reads port. */
static void finish_lookup(struct pmi_session *session, const struct pmi_call *call UNUSED, bool ok,
                          const char *value)
{
    ok = ok && value && session_can_carry(session, value);
    session_add_status(session, ok, "not_found");
    session_add(session, "found", ok ? "TRUE" : "FALSE");
    if (ok) {
        session_add(session, "port", value);
        session_add(session, "value", value);
    }
}

static int serve_lookup(struct pmi_session *session, struct error *err UNUSED)
{
    session->host->lookup(session->arg, begin_call(session, finish_lookup),
                          session_field(session, "name"));
    return 0;
}

static int serve_unpublish(struct pmi_session *session, struct error *err UNUSED)
{
    session->host->unpublish(session->arg, begin_call(session, session_finish_plainly),
                             session_field(session, "name"));
    return 0;
}

static void finish_spawn(struct pmi_session *session, const struct pmi_call *call UNUSED, bool ok,
                         const char *value)
{
    session_add_status(session, ok, "refused");
    if (ok && value)
        session_add(session, "jobid", value);
}

static int serve_spawn(struct pmi_session *session, struct error *err)
{
    struct pmi_spawn spawn = {0};
    int result = pmi_spawn_from_pmi2(&spawn, &session->request, err);
    if (result == 0)
        session->host->spawn(session->arg, begin_call(session, finish_spawn), &spawn);
    pmi_spawn_free(&spawn);
    return result;
}

const struct pmi_handler pmi2_handlers[] = {
    {"kvs-get", "kvs-get-response", serve_get, {"key"}},
    {"kvs-put", "kvs-put-response", session_put, {"key", "value"}},
    {"kvs-fence", "kvs-fence-response", serve_fence, {0}},
    {"fullinit", "fullinit-response", serve_fullinit, {0}},
    {"job-getid", "job-getid-response", serve_job_id, {0}},
    {"info-getjobattr", "info-getjobattr-response", serve_get, {"key"}},
    {"info-putnodeattr", "info-putnodeattr-response", serve_node_put, {"key", "value"}},
    {"info-getnodeattr", "info-getnodeattr-response", serve_node_get, {"key"}},
    {"ring", "ring-response", serve_ring, {"ring-left", "ring-right"}},
    {"name-publish", "name-publish-response", serve_publish, {"name", "port"}},
    {"name-lookup", "name-lookup-response", serve_lookup, {"name"}},
    {"name-unpublish", "name-unpublish-response", serve_unpublish, {"name"}},
    {"spawn", "spawn-response", serve_spawn, {0}},
    {"abort", NULL, session_abort, {0}},
    {"finalize", "finalize-response", serve_finalize, {0}},
    {0},
};
