#include "hydra_proxy/echoes.h"

#include "base/memory.h"

#include <signal.h>
#include <stdlib.h>

#define HOLD_SECONDS 0.25
#define SAME_SIGNAL_SECONDS 2.0

struct sighting {
    double here;
    double at_guard;
    bool requested;
};

struct echoes {
    void (*deliver)(void *arg, int number);
    void *arg;
    struct event *timer;
    struct sighting of[NSIG];
};

static void on_timer(void *arg)
{
    struct echoes *echoes = arg;
    double since = loop_now() - SAME_SIGNAL_SECONDS;
    for (int number = 1; number < NSIG; number++) {
        struct sighting *sighting = &echoes->of[number];
        if (sighting->requested && !(sighting->here > since && sighting->at_guard > since))
            echoes->deliver(echoes->arg, number);
        sighting->requested = false;
    }
}

struct echoes *echoes_create(struct event_base *loop, void (*deliver)(void *arg, int number),
                             void *arg)
{
    struct echoes *echoes = memory_zeroed(1, sizeof *echoes);
    echoes->deliver = deliver;
    echoes->arg = arg;
    echoes->timer = loop_timer(loop, on_timer, echoes);
    return echoes;
}

void echoes_destroy(struct echoes *echoes)
{
    if (!echoes)
        return;
    loop_forget(&echoes->timer);
    free(echoes);
}

void echoes_note(struct echoes *echoes, int number, bool at_guard)
{
    *(at_guard ? &echoes->of[number].at_guard : &echoes->of[number].here) = loop_now();
}

void echoes_request(struct echoes *echoes, int number)
{
    echoes->of[number].requested = true;
    loop_after(echoes->timer, HOLD_SECONDS);
}
