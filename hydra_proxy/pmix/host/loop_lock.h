/* loop_lock: a lock between libpmix's thread and the proxy's loop, so that an upcall can use the
 * proxy's state as any callback of the loop does, and need not copy its arguments. The loop holds
 * the lock, except while it waits for an upcall to end or for libpmix itself. */
#pragma once

#include "base/loop.h"

int loop_lock_start(struct event_base *loop, struct error *err);

/* Takes the lock until the end of the enclosing block. */
#define TAKE_LOOP_LOCK()                                                                           \
    int loop_lock_ __attribute__((cleanup(loop_lock_end), unused)) = loop_lock_begin()
int loop_lock_begin(void);
void loop_lock_end(const int *unused);

/* In the loop, releases the lock until the end of the enclosing block. For a call that may wait
 * for libpmix's thread; the block must use nothing of the proxy's. */
#define LEND_LOOP_LOCK()                                                                           \
    int lent_ __attribute__((cleanup(loop_lock_reclaim), unused)) = loop_lock_lend()
int loop_lock_lend(void);
void loop_lock_reclaim(const int *unused);
