#include "hydra_proxy/gathering.h"

#include "base/memory.h"
#include "base/table.h"

#include <stdlib.h>

struct gathering {
    struct gathering_context context;
    struct census_request request;
    double began;
    enum census_part part; /* the one that is due next */
    struct event *deadline;
    struct {
        struct census census;
        struct table awaited; /* children, by node */
        bool has_own;
    } parts[CENSUS_PART_COUNT];
};

/* Adds the ranks on CHILD and below it. */
static void add_branch(struct gathering *gathering, enum census_part part,
                       const struct links_child *child, struct census_group like)
{
    struct census *census = &gathering->parts[part].census;
    const struct roster *roster = gathering->context.roster;
    census->lively++;
    for (like.job = 0; like.job < roster->count; like.job++) {
        const struct rankmap *map = &roster_job(roster, like.job)->map;
        for (size_t i = 0; i < map->block_count; i++) {
            const struct rank_block *block = &map->blocks[i];
            for (uint32_t k = 0; k < block->node_count; k++) {
                uint32_t first = block->first_rank + k * block->ranks_each;
                if (nodeset_contains(child->reach, block->first_node + k))
                    census_add(census, like,
                               (struct rank_range){first, first + block->ranks_each - 1});
            }
        }
    }
}

/* Each level has less time than the one above, so the node that is named is the silent one. */
static void ask(void *arg, const struct links_child *child)
{
    struct gathering *gathering = arg;
    if (!child->is_up) {
        add_branch(gathering, CENSUS_STATES, child,
                   (struct census_group){.state = CENSUS_UNREACHED, .detail = child->name});
        return;
    }
    struct message message = {.type = MESSAGE_INSPECT, .inspect = gathering->request};
    for (enum census_part part = 0; part < CENSUS_PART_COUNT; part++) {
        message.inspect.ms[part] -= message.inspect.ms[part] / (child->height + 3);
        table_put(&gathering->parts[part].awaited, KEY_OF(child->node), gathering);
    }
    links_send(gathering->context.links, child->node, &message);
}

static void give_up_if_awaited(void *arg, const struct links_child *child)
{
    struct gathering *gathering = arg;
    enum census_part part = gathering->part;
    if (!table_remove(&gathering->parts[part].awaited, KEY_OF(child->node)))
        return;
    table_remove(&gathering->parts[CENSUS_STACKS].awaited, KEY_OF(child->node));
    add_branch(gathering, part, child,
               (struct census_group){.state = CENSUS_SILENT, .detail = child->name});
}

static bool is_over(const struct gathering *gathering)
{
    return gathering->part == CENSUS_PART_COUNT || gathering->request.ms[gathering->part] == 0;
}

static void schedule(const struct gathering *gathering)
{
    if (is_over(gathering))
        return;
    enum census_part part = gathering->part;
    double left = gathering->began + gathering->request.ms[part] / 1e3 - loop_now();
    bool is_complete = gathering->parts[part].has_own && gathering->parts[part].awaited.count == 0;
    loop_after(gathering->deadline, is_complete || left < 0 ? 0 : left);
}

static void finish_part(void *arg)
{
    struct gathering *gathering = arg;
    links_each_child(gathering->context.links, give_up_if_awaited, gathering);
    enum census_part part = gathering->part++;
    schedule(gathering);
    gathering->context.done(gathering->context.arg, part, &gathering->parts[part].census);
}

struct gathering *gathering_begin(const struct gathering_context *context,
                                  struct census_request request)
{
    struct gathering *gathering = memory_zeroed(1, sizeof *gathering);
    *gathering = (struct gathering){.context = *context, .request = request, .began = loop_now()};
    gathering->deadline = loop_timer(context->loop, finish_part, gathering);
    links_each_child(context->links, ask, gathering);
    schedule(gathering);
    return gathering;
}

void gathering_destroy(struct gathering *gathering)
{
    if (!gathering)
        return;
    for (enum census_part part = 0; part < CENSUS_PART_COUNT; part++) {
        census_free(&gathering->parts[part].census);
        table_free(&gathering->parts[part].awaited, NULL);
    }
    loop_forget(&gathering->deadline);
    free(gathering);
}

void gathering_add_own(struct gathering *gathering, enum census_part part, const struct census *own)
{
    if (own)
        census_merge(&gathering->parts[part].census, own);
    gathering->parts[part].has_own = true;
    schedule(gathering);
}

int gathering_hear(struct gathering *gathering, uint32_t child, const struct message *answer,
                   struct error *err)
{
    enum census_part part = answer->census.part;
    if (!gathering || answer->census.id != gathering->request.id ||
        !table_remove(&gathering->parts[part].awaited, KEY_OF(child)))
        return 0;
    schedule(gathering);
    if (!census_merge_packed(&gathering->parts[part].census, answer->census.packed))
        return error_set(err, "a malformed census");
    return 0;
}
