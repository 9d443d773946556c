/* host: what the files of this module share. */
#pragma once

#include "hydra_proxy/pmix/host/module.h"

#include <pmix.h>
#include <pmix_server.h>

extern struct pmix_host_context host;

/* ---- values.c: between libpmix's types and ours ---- */

pmix_proc_t host_name_of(struct proc proc);

/* False if NAME is none of ours. A wildcard becomes RANK_ALL. */
bool host_proc_of(const pmix_proc_t *name, struct proc *proc);

/* The value of KEY, or NULL. The other two give NULL, or FALLBACK, for a value of another type. */
const pmix_value_t *host_find(const pmix_info_t *info, size_t count, const char *key);
const char *host_find_text(const pmix_info_t *info, size_t count, const char *key);
long host_find_number(const pmix_info_t *info, size_t count, const char *key, long fallback);
bool host_find_flag(const pmix_info_t *info, size_t count, const char *key);

/* A growing array of pmix_info_t, which copies what it is given. Starts zeroed. */
struct infos {
    pmix_info_t *items;
    size_t count;
};

void infos_add(struct infos *infos, const char *key, const void *value, pmix_data_type_t type);
void infos_add_u32(struct infos *infos, const char *key, uint32_t value);
void infos_add_flag(struct infos *infos, const char *key);
void infos_add_array(struct infos *infos, const char *key, const void *items, size_t count,
                     pmix_data_type_t type);

/* Adds INNER as one value, and frees it. */
void infos_nest(struct infos *infos, const char *key, struct infos *inner);
void infos_free(struct infos *infos);

/* Values in a form that another node's libpmix can read. The reader must know the count. */
pmix_status_t host_pack(struct buffer *out, const void *items, size_t count, pmix_data_type_t type);
pmix_status_t host_unpack(struct bytes packed, void *items, size_t count, pmix_data_type_t type);

/* ---- calls.c: the trace of upcalls ---- */

struct upcall {
    const char *name;
    uint32_t number;
    struct proc proc; /* the rank that it is about, or RANK_ALL */
};

/* Each upcall begins with this, once it has the lock. ABOUT may be NULL. */
void upcall_begin(const char *name, const pmix_proc_t *about);

/* Traces the answer to the upcall that is running, or whose finisher is. Returns STATUS. */
pmix_status_t upcall_answer(pmix_status_t status);

/* For an upcall's return value, in which PMIX_SUCCESS says that the answer comes later. */
pmix_status_t upcall_return(pmix_status_t status);

/* ---- calls.c: upcalls that are answered through a callback ----
 *
 * A finisher always runs from the loop, because libpmix may hold a lock during the upcall that
 * its callback takes. */

struct pmix_call;
typedef void call_finisher(const struct pmix_call *call, pmix_status_t status, struct bytes value);

struct pmix_call {
    call_finisher *finish;
    union {
        pmix_op_cbfunc_t op;
        pmix_modex_cbfunc_t modex;
        pmix_spawn_cbfunc_t spawn;
        pmix_info_cbfunc_t info;
    } callback;
    void *data;
    pmix_status_t refusal; /* the status when the answer is no */
    struct infos results;
};

/* Returns the call's number. It ends with PMIX_ERR_TIMEOUT after TIMEOUT seconds, unless 0. */
uint32_t calls_begin(struct pmix_call call, long timeout);
void calls_cancel(uint32_t number);
void calls_finish_soon(struct pmix_call call, pmix_status_t status); /* begins and ends it */
void calls_answer(uint32_t number, bool ok, struct bytes value);
void calls_fail(uint32_t number, pmix_status_t status); /* unless it has ended */
bool calls_pending(void);
loop_callback calls_run_finishers;

/* Finishers that pass on the status: alone, with the bytes, and with the results. */
call_finisher calls_finish_op;
call_finisher calls_finish_modex;
call_finisher calls_finish_info;

/* ---- the upcalls, by topic. Each fills its entries of the table. ---- */

void clients_fill(pmix_server_module_t *table);
void collectives_fill(pmix_server_module_t *table);
void modex_fill(pmix_server_module_t *table);
void names_fill(pmix_server_module_t *table);
void spawn_fill(pmix_server_module_t *table);
void queries_fill(pmix_server_module_t *table);
void events_fill(pmix_server_module_t *table);

enum rank_use clients_use(struct proc proc);
void clients_forget(struct proc proc);
void modex_deliver(const struct message *message);
void modex_note_exit(void);
void events_deliver(const struct message *message);

/* ---- register.c ---- */

int host_register_job(const struct job_spec *spec, struct error *err);
void host_deregister_job(uint32_t job);
