/* fence: barriers over any set of ranks, merged level by level through the tree.
 *
 * A fence is PMI's barrier: it also gives every member the data that the others have put. mpiexec
 * and every proxy have one `struct fences`. It waits for the members within its reach, which is its
 * own node and those below, and passes them upward as one arrival. The lowest level that reaches
 * every member releases the fence, and the release goes down the paths by which the arrivals came.
 * Data is opaque here: what arrives is concatenated, and everyone gets all of it. */
#pragma once

#include "job/job_table.h"

/* A fence's id is its members and a tag. Fences with one id follow each other in order.
 * Members may be given in any order; this sorts them. */
void fence_id_pack(struct buffer *out, struct proc *members, size_t count, const char *tag);

/* Drops members that are named twice, alone or through RANK_ALL. Returns how many are left. */
size_t fence_merge_members(struct proc *members, size_t count);

/* How many ranks on NODE the members of ID stand for; *FIRST becomes one of them. */
uint32_t fence_id_count_on(struct bytes id, const struct job_table *job_table, uint32_t node,
                           struct proc *first);

/* The part of an id that names the members, and whether they include the whole of JOB. */
struct bytes fence_id_members(struct bytes id);
bool fence_id_has_whole_job(struct bytes id, uint32_t job);

bool fence_id_has(struct bytes id, struct proc proc);

/* The ranks of JOB that ID names one by one. The caller frees them. */
struct idset fence_id_ranks(struct bytes id, uint32_t job);

/* Who arrived, and so must be told of the release. */
struct fence_arrival {
    uint32_t child;   /* the node of a child proxy, or NODE_NONE for a rank on this node */
    struct proc proc; /* that rank */
    uint32_t call;    /* the request that it waits in */
};

struct fence_host {
    /* Appends the data of this node's ranks of JOB. Not called if the fence stays on the node. */
    void (*collect)(void *arg, struct bytes id, uint32_t job, struct buffer *data);
    /* All COUNT members within reach have arrived, but there are others. */
    void (*pass_up)(void *arg, struct bytes id, uint32_t count, struct bytes data);
    void (*release)(void *arg, struct bytes id, struct bytes data,
                    const struct fence_arrival *arrivals, size_t count);
    /* Somebody waits in a fence that ABSENT has left for good. Called once for each fence. */
    void (*broken)(void *arg, struct proc absent);
};

struct fences;

/* Borrows JOB_TABLE and REACH. A NULL reach is every node. */
struct fences *fences_create(const struct job_table *job_table, const struct idset *reach,
                             const struct fence_host *host, void *arg);
void fences_destroy(struct fences *fences);

/* COUNT members arrive. False if the id is malformed, or they cannot be members. */
bool fences_arrive(struct fences *fences, struct bytes id, struct fence_arrival arrival,
                   uint32_t count, struct bytes data);

/* The parent releases a fence. False if no such fence was passed up. */
bool fences_release(struct fences *fences, struct bytes id, struct bytes data);

/* To be called when a rank has left, and when the reach has shrunk. */
void fences_check_members(struct fences *fences);
void fences_check_reach(struct fences *fences);

/* Visits each arrival from this node that has not been released. */
typedef void fence_visitor(void *arg, struct bytes id, struct fence_arrival arrival);
void fences_each_local(const struct fences *fences, fence_visitor *visit, void *arg);
