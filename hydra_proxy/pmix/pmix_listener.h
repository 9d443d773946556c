/* pmix_listener: how this node's ranks reach PMIx. It listens on a port, tells ranks about it, and
 * only when one of them speaks loads libpmix and relays the connection to it. The port is shared
 * with pmi/pmi_reconnect.h. */
#pragma once

#include "hydra_proxy/node/environment.h"
#include "hydra_proxy/pmi/pmi_service.h"
#include "hydra_proxy/pmix/host/module.h"

struct pmix_listener;

/* Borrows CONTEXT's members, and PMI. */
struct pmix_listener *pmix_listener_create(const struct pmix_host_context *context,
                                           struct pmi_service *pmi);

/* Returns false if libpmix is running, and then the process must end with _exit: it cannot be shut
 * down safely, and its thread still uses the context. */
bool pmix_listener_destroy(struct pmix_listener *listener);

/* To be called for each job, once its ranks here have their bindings. */
int pmix_listener_add_job(struct pmix_listener *listener, const struct job_spec *spec,
                          struct error *err);

/* To be called before the job table retires JOB. */
void pmix_listener_remove_job(struct pmix_listener *listener, uint32_t job);

/* Adds what every rank of SPEC needs to ENV, and then what PROC needs. */
void pmix_listener_describe_job(const struct pmix_listener *listener, const struct job_spec *spec,
                                struct environment *env);
int pmix_listener_describe_rank(const struct pmix_listener *listener, struct proc proc,
                                struct environment *env, struct error *err);

void pmix_listener_add_rank(struct pmix_listener *listener);

/* PROC has exited. Returns what it was last doing with PMIx. */
enum rank_use pmix_listener_remove_rank(struct pmix_listener *listener, struct proc proc);

enum rank_use pmix_listener_use(const struct pmix_listener *listener, struct proc proc);

/* Visits the clients that have had no answer from libpmix for SECONDS. libpmix itself tells us of
 * a fence only when all ranks of the node are in it. */
void pmix_listener_each_waiting(const struct pmix_listener *listener, double seconds,
                                void (*visit)(void *arg, struct proc proc), void *arg);

/* Finds who a client says that it is, in its first message. Any job of the run will do for SPEC. */
bool pmix_listener_read_greeting(const struct job_spec *spec, struct bytes greeting,
                                 struct proc *proc);

/* Whether every rank has waited SECONDS for libpmix, which waits for nothing from us. */
bool pmix_listener_is_stuck(const struct pmix_listener *listener, double seconds);

/* A message for libpmix from mpiexec or from another node. */
void pmix_listener_deliver(struct pmix_listener *listener, const struct message *message);
void pmix_listener_answer(struct pmix_listener *listener, uint32_t call, bool ok,
                          struct bytes value);
