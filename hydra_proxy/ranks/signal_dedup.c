#include "hydra_proxy/ranks/signal_dedup.h"

#include "base/memory.h"

#include <signal.h>
#include <stdlib.h>

#define HOLD_SECONDS 0.25
#define SAME_SIGNAL_SECONDS 2.0

struct seen_signal {
    double here;
    double at_guard;
    bool requested;
};

struct signal_dedup {
    void (*deliver)(void *arg, int number);
    void *arg;
    struct event *timer;
    struct seen_signal of[NSIG];
};

static void on_timer(void *arg)
{
    struct signal_dedup *dedup = arg;
    double since = loop_now() - SAME_SIGNAL_SECONDS;
    for (int number = 1; number < NSIG; number++) {
        struct seen_signal *seen = &dedup->of[number];
        if (seen->requested && !(seen->here > since && seen->at_guard > since))
            dedup->deliver(dedup->arg, number);
        seen->requested = false;
    }
}

struct signal_dedup *signal_dedup_create(struct event_base *loop,
                                         void (*deliver)(void *arg, int number), void *arg)
{
    struct signal_dedup *dedup = memory_zeroed(1, sizeof *dedup);
    dedup->deliver = deliver;
    dedup->arg = arg;
    dedup->timer = loop_timer(loop, on_timer, dedup);
    return dedup;
}

void signal_dedup_destroy(struct signal_dedup *dedup)
{
    if (!dedup)
        return;
    loop_forget(&dedup->timer);
    free(dedup);
}

void signal_dedup_note(struct signal_dedup *dedup, int number, bool at_guard)
{
    *(at_guard ? &dedup->of[number].at_guard : &dedup->of[number].here) = loop_now();
}

void signal_dedup_request(struct signal_dedup *dedup, int number)
{
    dedup->of[number].requested = true;
    loop_after(dedup->timer, HOLD_SECONDS);
}
