/* session: what server.c shares with the handlers of each PMI version. Not for other folders. */
#pragma once

#include "pmi_wire/codec.h"
#include "pmi_wire/server.h"

struct pmi_session;
struct pmi_call;

/* Adds the fields that say how CALL ended to the reply. */
typedef void pmi_finisher(struct pmi_session *session, const struct pmi_call *call, bool ok,
                          const char *value);

struct pmi_call {
    struct pmi_call *next;
    uint32_t id;
    const char *reply_name;
    char *token; /* a thread's id or a group's tag, to echo; with one, replies may overtake */
    pmi_finisher *finisher;
};

struct pmi_handler {
    const char *request;
    const char *reply_name;
    int (*serve)(struct pmi_session *session, struct error *err);
    const char *required[3]; /* fields */
};

struct pmi_session {
    const struct pmi_host *host;
    void *arg;
    struct pmi_identity identity; /* no job until the client is identified */
    bool open;
    bool is_pmi_1_0;

    struct pmi_decoder decoder;
    struct pmi_command request;
    const struct pmi_handler *handler; /* of the request */
    struct pmi_command reply;
    struct buffer encoded;

    struct pmi_call *calls;
    size_t call_count;
    uint32_t last_call;
    bool waiting;

    struct pmi_spawn spawn; /* a PMI-1 spawn of which blocks are still to come */
    uint32_t rings;         /* that the client has entered */
};

/* Each ends with an entry that has no request. */
extern const struct pmi_handler pmi1_handlers[];
extern const struct pmi_handler pmi2_handlers[];

/* A field of the request, or NULL. */
const char *session_field(const struct pmi_session *session, const char *key);

/* Answering at once: begin, add any fields, send. */
void session_begin_reply(struct pmi_session *session);
void session_add(struct pmi_session *session, const char *key, const char *value);
void session_add_number(struct pmi_session *session, const char *key, long value);
void session_add_status(struct pmi_session *session, bool ok, const char *one_word_reason);
int session_send_reply(struct pmi_session *session);

/* Sends ready-made lines of PMI-1, in one write. */
void session_send_lines(struct pmi_session *session, const char *lines);

/* A whole reply that says only whether the request succeeded. */
int session_reply_status(struct pmi_session *session, bool ok, const char *one_word_reason);

/* Answering later. Returns the number of the call. TOKEN may be NULL. */
uint32_t session_begin_call(struct pmi_session *session, const char *token, pmi_finisher *finisher);

bool session_can_carry(const struct pmi_session *session, const char *value);
bool session_can_echo(const struct pmi_session *session, const char *token);
int session_identify(struct pmi_session *session, const char *rank, struct error *err);

/* Handlers that both versions share. */
int session_put(struct pmi_session *session, struct error *err);
int session_abort(struct pmi_session *session, struct error *err);
void session_finish_plainly(struct pmi_session *session, const struct pmi_call *call, bool ok,
                            const char *value);
