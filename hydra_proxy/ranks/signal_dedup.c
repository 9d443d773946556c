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
    struct signal_dedup *signal_dedup = arg;
    double since = loop_now() - SAME_SIGNAL_SECONDS;
    for (int number = 1; number < NSIG; number++) {
        struct seen_signal *sighting = &signal_dedup->of[number];
        if (sighting->requested && !(sighting->here > since && sighting->at_guard > since))
            signal_dedup->deliver(signal_dedup->arg, number);
        sighting->requested = false;
    }
}

struct signal_dedup *signal_dedup_create(struct event_base *loop,
                                         void (*deliver)(void *arg, int number), void *arg)
{
    struct signal_dedup *signal_dedup = memory_zeroed(1, sizeof *signal_dedup);
    signal_dedup->deliver = deliver;
    signal_dedup->arg = arg;
    signal_dedup->timer = loop_timer(loop, on_timer, signal_dedup);
    return signal_dedup;
}

void signal_dedup_destroy(struct signal_dedup *signal_dedup)
{
    if (!signal_dedup)
        return;
    loop_forget(&signal_dedup->timer);
    free(signal_dedup);
}

void signal_dedup_note(struct signal_dedup *signal_dedup, int number, bool at_guard)
{
    *(at_guard ? &signal_dedup->of[number].at_guard : &signal_dedup->of[number].here) = loop_now();
}

void signal_dedup_request(struct signal_dedup *signal_dedup, int number)
{
    signal_dedup->of[number].requested = true;
    loop_after(signal_dedup->timer, HOLD_SECONDS);
}
