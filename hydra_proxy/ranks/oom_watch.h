/* oom_watch: keeps recent counts of out-of-memory kills, to compare with when a rank is killed. */
#pragma once

#include "base/loop.h"
#include "process/oom.h"

struct oom_watch;

struct oom_watch *oom_watch_create(struct event_base *loop);
void oom_watch_destroy(struct oom_watch *watch);

/* For a rank that has just ended with WAIT_STATUS. */
enum oom_evidence oom_watch_explain(struct oom_watch *watch, int wait_status);
