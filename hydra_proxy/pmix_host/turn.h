/* turn: lets libpmix's thread and the proxy's loop take turns, so that an upcall can use the
 * proxy's state as any callback of the loop does, and need not copy its arguments. The loop has
 * the turn, except while it waits for an upcall to end or for libpmix itself. */
#pragma once

#include "base/loop.h"

int turn_start(struct event_base *loop, struct error *err);

/* Takes the turn until the end of the enclosing block. */
#define TAKE_TURN() int turn_ __attribute__((cleanup(turn_end), unused)) = turn_begin()
int turn_begin(void);
void turn_end(const int *unused);

/* In the loop, lends the turn until the end of the enclosing block. For a call that may wait for
 * libpmix's thread; the block must use nothing of the proxy's. */
#define LEND_TURN() int lent_ __attribute__((cleanup(turn_reclaim), unused)) = turn_lend()
int turn_lend(void);
void turn_reclaim(const int *unused);
