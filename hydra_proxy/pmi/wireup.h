/* wireup: what this node's ranks share with each other and with other nodes: each job's key-value
 * store (KVS), node attributes, fences, and which ranks have exited. It serves PMI and PMIx alike.
 */
#pragma once

#include "hydra_proxy/node/node.h"
#include "job/fence.h"
#include "overlay/children.h"

/* Ends a call that PROC waits in. VALUE has no data if there is none. */
typedef void wireup_answer(void *arg, struct proc proc, uint32_t call, struct bytes value);

struct wireup;

struct wireup *wireup_create(struct node *node, struct children *children, wireup_answer *answer,
                             void *arg);
void wireup_destroy(struct wireup *wireup);

/* To be called for each job as it enters the job table. */
void wireup_add_job(struct wireup *wireup, const struct job_spec *spec);

/* To be called before the job table retires JOB, which then has no ranks here. */
void wireup_remove_job(struct wireup *wireup, uint32_t job);

/* The ranks of JOB on this node, in ascending order. */
const uint32_t *wireup_local_ranks(const struct wireup *wireup, uint32_t job, uint32_t *count);

void wireup_put(struct wireup *wireup, uint32_t job, const char *key, const char *value);
const char *wireup_get(const struct wireup *wireup, const char *job_name, const char *key);
void wireup_node_put(struct wireup *wireup, uint32_t job_id, const char *key, const char *value);
void wireup_node_get(struct wireup *wireup, struct proc proc, uint32_t call, const char *key,
                     bool wait);

/* PROC enters the fence ID. False if it is not a member, or the id is malformed. */
bool wireup_enter_fence(struct wireup *wireup, struct proc proc, uint32_t call, struct bytes id);

/* All members of ID on this node enter it at once, with DATA. The call ends with the data of all
 * nodes, joined. False if no member is here. */
bool wireup_enter_for_node(struct wireup *wireup, uint32_t call, struct bytes id,
                           struct bytes data);

void wireup_each_in_fence(const struct wireup *wireup, fence_visitor *visit, void *arg);

/* Both return false for a message that fits no fence. */
bool wireup_child_arrived(struct wireup *wireup, uint32_t child, const struct message *arrival);
bool wireup_release(struct wireup *wireup, const struct message *release);

/* Passes up the end of a rank on this node or below, and fails whatever waits for it. */
void wireup_rank_ended(struct wireup *wireup, const struct message *ended);

/* mpiexec says that a rank has left. If it DIED, it joins the job's PMI_dead_processes. */
void wireup_rank_left(struct wireup *wireup, struct proc proc, bool died);
void wireup_subtree_shrank(struct wireup *wireup);
