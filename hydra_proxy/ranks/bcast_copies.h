/* bcast_copies: this node's side of --bcast. When a rank here or a child needs a program, it
 * compares the node's file of that path with mpiexec's. If they differ, it gets a copy from the
 * parent, in the scratch directory. Children are served from whichever file it has. */
#pragma once

#include "hydra_proxy/node/node.h"

struct bcast_copies;

/* ON_READY is called each time that a program has become ready to run. */
struct bcast_copies *bcast_copies_create(struct node *node, struct children *children,
                                         loop_callback *on_ready, void *arg);
void bcast_copies_destroy(struct bcast_copies *copies);

/* The job is ending, so nothing more is compared, stored or sent. */
void bcast_copies_stop(struct bcast_copies *copies);

/* Whether the program of APP can be started. If not, this sets about getting it. */
bool bcast_copies_obtain(struct bcast_copies *copies, const struct app *app);

/* Once it can, the file to run; or NULL if --bcast does not concern APP. */
const char *bcast_copies_path(const struct bcast_copies *copies, const struct app *app);

/* Takes a 'bcast wanted' message from CHILD. */
void bcast_copies_serve(struct bcast_copies *copies, uint32_t child, const struct message *wanted);

/* Takes a 'bcast piece' message. Fails only if that was not asked for. */
int bcast_copies_receive(struct bcast_copies *copies, const struct message *piece,
                         struct error *err);
