#include "bench/scale/simulation.h"

#include "base/text.h"
#include "bench/scale/actor.h"
#include "mpiexec/describe.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

struct simulation {
    struct strings words;
    struct request request;
    struct placement placement;
    struct stage stage;
};

/* What one rank publishes. */
struct card {
    char key[16];
    char value[CARD_LENGTH + 1];
};

static struct card card_of(uint32_t rank)
{
    struct card card = {0};
    int length = snprintf(card.key, sizeof card.key, "card-%08u", rank);
    memset(card.value, '.', CARD_LENGTH);
    memcpy(card.value, card.key, (size_t)length);
    return card;
}

/* Nodes pair up, one above the average and one below, so that the job keeps its size. */
static uint32_t slots_on(const struct scenario *scenario, uint32_t node)
{
    if (!scenario->uneven)
        return scenario->slots;
    uint32_t difference = 1 + node / 2 % (scenario->slots / 2);
    return node % 2 ? scenario->slots - difference : scenario->slots + difference;
}

static void write_command_line(const struct scenario *scenario, struct strings *words)
{
    struct buffer hosts = {0};
    for (uint32_t node = 0; node < scenario->nodes; node++)
        buffer_printf(&hosts, "%snode%06u:%u", node ? "," : "", node, slots_on(scenario, node));
    /* With this launcher no name is looked up. */
    const char *const start[] = {"mpiexec", "-launcher", "fork", "-wdir", "/", "-hosts", NULL};
    for (const char *const *word = start; *word; word++)
        strings_add(words, *word);
    strings_adopt(words, buffer_take(&hosts));
    strings_add(words, "./app");
}

static int launch(struct simulation *simulation, uint32_t fanout, struct error *err)
{
    struct stage *stage = &simulation->stage;
    meter_switch(&stage->mpiexec.port.meter);
    struct job_spec *spec = NULL;
    if (request_parse(&simulation->request, simulation->words.items, err) == 0)
        spec = describe_first_job(&simulation->request, &simulation->placement, err);
    if (spec)
        actor_launch(&stage->mpiexec, spec, &simulation->placement.nodes.all, fanout);
    meter_switch(NULL);
    if (!spec)
        return -1;
    return stage->wire.failed ? error_set(err, "%s", stage->wire.why.text) : 0;
}

static uint32_t job_size(const struct stage *stage)
{
    return roster_job(&stage->mpiexec.roster, 0)->map.size;
}

static void put_cards(struct actor *proxy)
{
    for (uint32_t i = 0; i < proxy->rank_count; i++) {
        struct card card = card_of(proxy->ranks[i]);
        kvs_put(proxy->store, card.key, card.value);
    }
}

static int fence(struct stage *stage, bool with_cards, struct error *err)
{
    struct buffer id = {0};
    fence_id_pack(&id, &(struct proc){0, RANK_ALL}, 1, "");
    stage->released = 0;
    for (size_t node = 0; node < stage->proxy_count; node++) {
        struct actor *proxy = &stage->proxies[node];
        meter_switch(&proxy->port.meter);
        if (with_cards)
            put_cards(proxy);
        actor_enter_fence(proxy, buffer_bytes(&id));
        meter_switch(NULL);
        wire_settle(&stage->wire);
    }
    buffer_free(&id);
    if (stage->wire.failed)
        return error_set(err, "%s", stage->wire.why.text);
    if (stage->released != job_size(stage))
        return error_set(err, "a fence did not release each rank once");
    return 0;
}

static int check_cards(const struct stage *stage, struct error *err)
{
    for (uint32_t rank = 0; rank < job_size(stage); rank++) {
        struct card card = card_of(rank);
        const char *value = kvs_get(stage->proxies[0].store, card.key);
        if (!value || !text_equal(value, card.value))
            return error_set(err, "the fence did not bring what rank %u put", rank);
    }
    return 0;
}

static struct cost take_cost(struct stage *stage)
{
    struct cost cost = {.mpiexec = meter_take(&stage->mpiexec.port.meter)};
    for (size_t node = 0; node < stage->proxy_count; node++) {
        struct usage usage = meter_take(&stage->proxies[node].port.meter);
        cost.proxy.messages = MAX(cost.proxy.messages, usage.messages);
        cost.proxy.received = MAX(cost.proxy.received, usage.received);
        cost.proxy.sent = MAX(cost.proxy.sent, usage.sent);
        cost.proxy.heap = MAX(cost.proxy.heap, usage.heap);
    }
    return cost;
}

static int run_steps(struct simulation *simulation, uint32_t fanout, struct outcome *outcome,
                     struct error *err)
{
    struct stage *stage = &simulation->stage;
    if (launch(simulation, fanout, err) < 0)
        return -1;
    outcome->costs[STEP_LAUNCH] = take_cost(stage);

    if (fence(stage, false, err) < 0)
        return -1;
    outcome->costs[STEP_BARRIER] = take_cost(stage);

    int result = fence(stage, true, err);
    outcome->costs[STEP_COLLECT] = take_cost(stage);
    outcome->too_large = stage->wire.too_large;
    if (outcome->too_large)
        return 0;
    return result < 0 ? -1 : check_cards(stage, err);
}

int simulation_run(const struct scenario *scenario, struct outcome *outcome, struct error *err)
{
    struct simulation simulation = {0};
    *outcome = (struct outcome){0};
    write_command_line(scenario, &simulation.words);
    stage_open(&simulation.stage, scenario->nodes);

    int result = run_steps(&simulation, scenario->fanout, outcome, err);

    stage_close(&simulation.stage);
    placement_free(&simulation.placement);
    request_free(&simulation.request);
    strings_free(&simulation.words);
    return result;
}
