/* rank_profile: for --profile, gives each rank a file to count in, and adds that to the node's
 * profile when the rank has ended. */
#pragma once

#include "hydra_proxy/node/environment.h"
#include "hydra_proxy/node/node.h"

/* Makes the file, and names it in ENV. */
int rank_profile_prepare(struct node *node, struct proc proc, struct environment *env,
                         struct error *err);

void rank_profile_collect(struct node *node, struct proc proc, uint64_t peak_memory);

/* Takes the profile of a child and all below it. */
int rank_profile_merge(struct node *node, struct bytes packed, struct error *err);

/* Once, when the node's ranks and children are gone. */
void rank_profile_send(struct node *node);
