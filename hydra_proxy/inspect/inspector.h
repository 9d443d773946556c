/* inspector: a proxy's part in finding out why a job is stuck. It answers mpiexec's inspections for
 * its branch of the tree, and says unasked when all ranks of a node are blocked, or one has
 * long been in a fence. */
#pragma once

#include "hydra_proxy/ranks/ranks.h"

struct inspector;

struct inspector *inspector_create(const struct ranks_context *parts, const struct ranks *ranks,
                                   struct children *children);
void inspector_destroy(struct inspector *inspector);

/* An inspection replaces the one before it. */
void inspector_begin(struct inspector *inspector, struct census_request request);

/* The job is ending, so no more stacks are taken. */
void inspector_stop(struct inspector *inspector);

/* Lets go of the ranks that are held at a crash, and holds no more. */
void inspector_release_crashes(struct inspector *inspector);

/* Takes a child's census, or its report that ranks are blocked. */
int inspector_receive(struct inspector *inspector, uint32_t child, const struct message *message,
                      struct error *err);

/* To be told of every child that has been reaped. */
void inspector_reaped(struct inspector *inspector, pid_t pid);
