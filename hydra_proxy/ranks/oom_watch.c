#include "hydra_proxy/ranks/oom_watch.h"

#include "base/memory.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/wait.h>

/* A short job is over before the first sample, and no rank fills its memory that soon. */
#define FIRST_SAMPLE_SECONDS 0.01
/* An old kill explains nothing, but a large process takes seconds to die. */
#define SAMPLE_SECONDS 30.0

struct oom_watch {
    struct event *timer;
    bool has_sample;
    struct oom_counts older;
    struct oom_counts newer;
};

static void sample(void *arg)
{
    struct oom_watch *watch = arg;
    struct oom_counts now = oom_read("");
    watch->older = watch->has_sample ? watch->newer : now;
    watch->newer = now;
    watch->has_sample = true;
    loop_after(watch->timer, SAMPLE_SECONDS);
}

struct oom_watch *oom_watch_create(struct event_base *loop)
{
    struct oom_watch *watch = memory_zeroed(1, sizeof *watch);
    watch->timer = loop_timer(loop, sample, watch);
    loop_after(watch->timer, FIRST_SAMPLE_SECONDS);
    return watch;
}

void oom_watch_destroy(struct oom_watch *watch)
{
    if (!watch)
        return;
    loop_forget(&watch->timer);
    free(watch);
}

/* A wrapper script passes on the death of its program as a status. */
static bool tells_of_sigkill(int wait_status)
{
    if (WIFSIGNALED(wait_status))
        return WTERMSIG(wait_status) == SIGKILL;
    return WEXITSTATUS(wait_status) == 128 + SIGKILL;
}

enum oom_evidence oom_watch_explain(struct oom_watch *watch, int wait_status)
{
    if (!watch->has_sample || !tells_of_sigkill(wait_status))
        return OOM_NONE;
    enum oom_evidence evidence = oom_explain(&watch->older, oom_read(""));
    watch->newer.cgroup = MAX(watch->newer.cgroup, watch->older.cgroup);
    watch->newer.node = MAX(watch->newer.node, watch->older.node);
    return evidence;
}
