#include "pmi_wire/session.h"

#include "base/memory.h"
#include "base/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

struct pmi_session *pmi_session_create(const struct pmi_identity *identity,
                                       const struct pmi_host *host, void *arg)
{
    struct pmi_session *session = memory_zeroed(1, sizeof *session);
    session->host = host;
    session->arg = arg;
    if (identity)
        session->identity = *identity;
    return session;
}

static void free_call(struct pmi_call *call)
{
    free(call->token);
    free(call);
}

void pmi_session_destroy(struct pmi_session *session)
{
    if (!session)
        return;
    while (session->calls) {
        struct pmi_call *call = session->calls;
        session->calls = call->next;
        free_call(call);
    }
    pmi_command_free(&session->request);
    pmi_command_free(&session->reply);
    buffer_free(&session->encoded);
    pmi_spawn_free(&session->spawn);
    free(session);
}

bool pmi_session_is_waiting(const struct pmi_session *session)
{
    return session->waiting;
}

bool pmi_session_is_open(const struct pmi_session *session)
{
    return session->open;
}

static bool speaks_pmi1(const struct pmi_session *session)
{
    return session->decoder.dialect == PMI_1;
}

const char *session_field(const struct pmi_session *session, const char *key)
{
    return pmi_command_get(&session->request, key);
}

bool session_can_carry(const struct pmi_session *session, const char *value)
{
    return pmi_can_carry(session->decoder.dialect, value);
}

bool session_can_echo(const struct pmi_session *session, const char *token)
{
    const size_t length_max = 64;
    return strlen(token) <= length_max && session_can_carry(session, token);
}

void session_add(struct pmi_session *session, const char *key, const char *value)
{
    pmi_command_add_text(&session->reply, key, value);
}

void session_add_number(struct pmi_session *session, const char *key, long value)
{
    pmi_command_add_number(&session->reply, key, value);
}

void session_add_status(struct pmi_session *session, bool ok, const char *one_word_reason)
{
    session_add(session, "rc", ok ? "0" : "1");
    if (!ok)
        session_add(session, speaks_pmi1(session) ? "msg" : "errmsg", one_word_reason);
}

static void begin_reply(struct pmi_session *session, const char *name, const char *token)
{
    pmi_command_clear(&session->reply);
    session_add(session, "cmd", name);
    if (token)
        session_add(session, speaks_pmi1(session) ? "tag" : "thrid", token);
}

void session_begin_reply(struct pmi_session *session)
{
    const char *thread = speaks_pmi1(session) ? NULL : session_field(session, "thrid");
    begin_reply(session, session->handler->reply_name, thread);
}

/* Turns a reply that no frame can hold into an error, since a cut value would pass for whole. */
static void replace_by_error(struct pmi_session *session)
{
    struct pmi_command too_long = session->reply;
    session->reply = (struct pmi_command){0};
    begin_reply(session, pmi_command_get(&too_long, "cmd"), pmi_command_get(&too_long, "thrid"));
    session_add_status(session, false, "value_too_long");
    pmi_command_free(&too_long);
}

static void trace(const struct pmi_session *session, const char *kind,
                  const struct pmi_command *command)
{
    if (session->host->trace)
        session->host->trace(session->arg, kind, command);
}

void session_send_lines(struct pmi_session *session, const char *lines)
{
    struct bytes rest = bytes_of(lines);
    session->host->send(session->arg, rest);
    struct error ignored;
    size_t used;
    while (pmi_decode(&(struct pmi_decoder){0}, rest, &session->reply, &used, &ignored) ==
           DECODE_OK) {
        trace(session, "reply", &session->reply);
        rest = bytes_after(rest, used);
    }
}

int session_send_reply(struct pmi_session *session)
{
    buffer_resize(&session->encoded, 0);
    while (!pmi_encode(session->decoder.dialect, &session->reply, &session->encoded))
        replace_by_error(session);
    trace(session, "reply", &session->reply);
    session->host->send(session->arg, buffer_bytes(&session->encoded));
    return 0;
}

int session_reply_status(struct pmi_session *session, bool ok, const char *one_word_reason)
{
    session_begin_reply(session);
    session_add_status(session, ok, one_word_reason);
    return session_send_reply(session);
}

uint32_t session_begin_call(struct pmi_session *session, const char *token, pmi_finisher *finisher)
{
    struct pmi_call *call = memory_zeroed(1, sizeof *call);
    *call = (struct pmi_call){
        .next = session->calls,
        .id = ++session->last_call & INT32_MAX,
        .reply_name = session->handler->reply_name,
        .token = token ? text_copy(token) : NULL,
        .finisher = finisher,
    };
    session->calls = call;
    session->call_count++;
    session->waiting |= !token;
    return call->id;
}

void pmi_session_finish(struct pmi_session *session, uint32_t call_id, bool ok, const char *value)
{
    struct pmi_call **link = &session->calls;
    while (*link && (*link)->id != call_id)
        link = &(*link)->next;
    struct pmi_call *call = *link;
    if (!call)
        return;
    *link = call->next;
    session->call_count--;
    if (!call->token)
        session->waiting = false;

    begin_reply(session, call->reply_name, call->token);
    call->finisher(session, call, ok, value);
    session_send_reply(session);
    free_call(call);
}

void session_finish_plainly(struct pmi_session *session, const struct pmi_call *call UNUSED,
                            bool ok, const char *value UNUSED)
{
    session_add_status(session, ok, "refused");
}

int session_identify(struct pmi_session *session, const char *rank, struct error *err)
{
    if (session->identity.job)
        return 0;
    uint32_t number;
    if (!text_to_number(rank, INT32_MAX, &number))
        return error_set(err, "it does not say which rank it is from");
    return session->host->identify(session->arg, number, &session->identity, err);
}

/* A value that could not be read back is refused here, where the client can still tell why. */
int session_put(struct pmi_session *session, struct error *err UNUSED)
{
    const char *job = session_field(session, "kvsname");
    const char *value = session_field(session, "value");
    if (job && !text_equal(job, session->identity.job))
        return session_reply_status(session, false, "not_your_job");
    if (!session_can_carry(session, value))
        return session_reply_status(session, false, "value_is_empty_or_holds_a_separator");
    session->host->put(session->arg, session_field(session, "key"), value);
    return session_reply_status(session, true, NULL);
}

int session_abort(struct pmi_session *session, struct error *err UNUSED)
{
    const char *text = session_field(session, "exitcode");
    char *end = NULL;
    long code = text ? strtol(text, &end, 10) : 1;
    if (text && (end == text || *end || code < INT_MIN || code > INT_MAX))
        code = 1;
    const char *message = session_field(session, "message");
    if (!message)
        message = session_field(session, "msg");
    session->host->abort(session->arg, (int)code, message ? message : "");
    return 0;
}

void pmi_session_greet_singleton(struct pmi_session *session)
{
    session_send_lines(session, "cmd=singinit authtype=none\n");
}

static const char *request_name(const struct pmi_session *session)
{
    struct pmi_field first = {0};
    pmi_command_next(&session->request, &first);
    return first.value;
}

static bool is_introduction(const char *name)
{
    return text_equal(name, "init") || text_equal(name, "initack") || text_equal(name, "fullinit");
}

static int dispatch(struct pmi_session *session, struct error *err)
{
    const char *name = request_name(session);
    const struct pmi_handler *handler = speaks_pmi1(session) ? pmi1_handlers : pmi2_handlers;
    while (handler->request && !text_equal(handler->request, name))
        handler++;
    if (!handler->request)
        return error_set(err, "there is no command '%s'", text_excerpt(bytes_of(name)).text);
    if (!session->identity.job && !is_introduction(name))
        return error_set(err, "'%s' came before the client said which rank it is", name);
    for (size_t i = 0; i < COUNT_OF(handler->required) && handler->required[i]; i++) {
        if (!session_field(session, handler->required[i]))
            return error_set(err, "'%s' has no %s", name, handler->required[i]);
    }
    const char *thread = speaks_pmi1(session) ? NULL : session_field(session, "thrid");
    if (thread && !session_can_echo(session, thread))
        return error_set(err, "'%s' has a thrid that cannot be sent back", name);
    if (session->call_count >= PMI_CALLS_MAX)
        return error_set(err, "%d requests are pending, which is the limit", PMI_CALLS_MAX);
    session->handler = handler;
    return handler->serve(session, err);
}

enum decode pmi_session_serve(struct pmi_session *session, struct bytes in, size_t *used,
                              struct error *err)
{
    enum decode result = pmi_decode(&session->decoder, in, &session->request, used, err);
    if (result != DECODE_OK)
        return result;
    /* One thread may abort while another sits in a barrier. */
    if (session->waiting && !text_equal(request_name(session), "abort"))
        return DECODE_NEED_MORE;
    trace(session, "request", &session->request);
    return dispatch(session, err) < 0 ? DECODE_MALFORMED : DECODE_OK;
}
