/* server: the server's side of one client's PMI conversation, in either version. It takes bytes
 * and gives bytes, and asks its host for everything that involves another process.
 *
 * A request that cannot be answered at once becomes a call, numbered below 2^31. The host ends the
 * call with pmi_session_finish, which it may do before it returns. */
#pragma once

#include "pmi_wire/spawn.h"
#include "pmi_wire/wait_record.h"

enum {
    PMI_NAME_MAX = 256,       /* MPICH 4.0 asserts if these two are much larger */
    PMI_KEY_MAX = 64,         /* we advertise them, and take longer ones all the same */
    PMI_VALUE_MAX = 1 << 16,  /* large, so that an address takes one put; must be even */
    PMI_1_0_VALUE_MAX = 1024, /* NVSHMEM's client overruns its own lines if it is offered more */
    PMI_CALLS_MAX = 1024,     /* that one client has pending */
};

/* The strings must outlive the session. */
struct pmi_identity {
    const char *job;
    const char *parent_job; /* NULL unless the job was spawned */
    uint32_t rank;
    uint32_t size;
    uint32_t appnum;
};

/* Who takes part in a barrier. */
struct pmi_group {
    enum {
        PMI_GROUP_JOB,
        PMI_GROUP_NODE,
        PMI_GROUP_LIST,
    } kind;
    const uint32_t *ranks; /* of a list; each is in the job */
    size_t count;
    const char *tag; /* barriers with different tags are independent */
};

struct pmi_host {
    void (*send)(void *arg, struct bytes bytes);
    /* For a client that came through a port: fills in who RANK is, or refuses the claim. */
    int (*identify)(void *arg, uint32_t rank, struct pmi_identity *identity, struct error *err);

    void (*put)(void *arg, const char *key, const char *value);
    /* NULL if there is no such job or key. */
    const char *(*get)(void *arg, const char *job, const char *key);
    /* Fails if the caller cannot be in a barrier of this group. */
    int (*barrier)(void *arg, uint32_t call, const struct pmi_group *group, struct error *err);

    void (*node_put)(void *arg, const char *key, const char *value);
    /* The call ends with the value, or without one unless WAIT. */
    void (*node_get)(void *arg, uint32_t call, const char *key, bool wait);

    void (*publish)(void *arg, uint32_t call, const char *service, const char *port);
    void (*lookup)(void *arg, uint32_t call, const char *service); /* ends with the port */
    void (*unpublish)(void *arg, uint32_t call, const char *service);
    void (*spawn)(void *arg, uint32_t call, const struct pmi_spawn *spawn); /* with the job */
    void (*abort)(void *arg, int code, const char *message);
    void (*wait)(void *arg, const struct wait_record *record); /* may be NULL */
    /* Sees each "request" and "reply". May be NULL. */
    void (*trace)(void *arg, const char *kind, const struct pmi_command *command);
};

struct pmi_session;

/* IDENTITY is NULL for a client that has yet to say who it is. */
struct pmi_session *pmi_session_create(const struct pmi_identity *identity,
                                       const struct pmi_host *host, void *arg);
void pmi_session_destroy(struct pmi_session *session);

/* Speaks first, as a program that started without a launcher expects. */
void pmi_session_greet_singleton(struct pmi_session *session);

/* Serves the first request of IN, and on DECODE_OK sets *USED to its size. DECODE_NEED_MORE also
 * comes while the request must wait for an earlier one. After DECODE_MALFORMED the session is
 * of no further use. */
enum decode pmi_session_serve(struct pmi_session *session, struct bytes in, size_t *used,
                              struct error *err);

/* VALUE is the result, or NULL if there is none. An unknown call is ignored. */
void pmi_session_finish(struct pmi_session *session, uint32_t call_id, bool ok, const char *value);

/* Whether later requests must wait for a call to end. */
bool pmi_session_is_waiting(const struct pmi_session *session);

/* Whether the client has initialised, and not finalised since. */
bool pmi_session_is_open(const struct pmi_session *session);
