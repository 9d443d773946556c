#include "overlay/census_reduce.h"

#include "base/memory.h"
#include "base/table.h"

#include <stdlib.h>

struct census_reduce {
    struct census_reduce_context context;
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
static void add_branch(struct census_reduce *reduce, enum census_part part,
                       const struct child_info *child, struct census_group like)
{
    struct census *census = &reduce->parts[part].census;
    const struct job_table *job_table = reduce->context.job_table;
    census->active++;
    for (like.job = 0; like.job < job_table->count; like.job++) {
        const struct rankmap *map = &job_table_job(job_table, like.job)->map;
        for (size_t i = 0; i < map->block_count; i++) {
            const struct rank_block *block = &map->blocks[i];
            for (uint32_t k = 0; k < block->node_count; k++) {
                uint32_t first = block->first_rank + k * block->ranks_each;
                if (idset_has(child->subtree, block->first_node + k))
                    census_add(census, like,
                               (struct id_range){first, first + block->ranks_each - 1});
            }
        }
    }
}

/* Each level has less time than the one above, so the node that is named is the silent one. */
static void ask(void *arg, const struct child_info *child)
{
    struct census_reduce *reduce = arg;
    if (!child->is_up) {
        add_branch(reduce, CENSUS_STATES, child,
                   (struct census_group){.state = CENSUS_UNREACHED, .detail = child->name});
        return;
    }
    struct message message = {.type = MESSAGE_INSPECT, .inspect = reduce->request};
    for (enum census_part part = 0; part < CENSUS_PART_COUNT; part++) {
        message.inspect.ms[part] -= message.inspect.ms[part] / (child->height + 3);
        table_put(&reduce->parts[part].awaited, KEY_OF(child->node), reduce);
    }
    children_send(reduce->context.children, child->node, &message);
}

static void give_up_if_awaited(void *arg, const struct child_info *child)
{
    struct census_reduce *reduce = arg;
    enum census_part part = reduce->part;
    if (!table_remove(&reduce->parts[part].awaited, KEY_OF(child->node)))
        return;
    table_remove(&reduce->parts[CENSUS_STACKS].awaited, KEY_OF(child->node));
    add_branch(reduce, part, child,
               (struct census_group){.state = CENSUS_SILENT, .detail = child->name});
}

static bool is_over(const struct census_reduce *reduce)
{
    return reduce->part == CENSUS_PART_COUNT || reduce->request.ms[reduce->part] == 0;
}

static void schedule(const struct census_reduce *reduce)
{
    if (is_over(reduce))
        return;
    enum census_part part = reduce->part;
    double left = reduce->began + reduce->request.ms[part] / 1e3 - loop_now();
    bool is_complete = reduce->parts[part].has_own && reduce->parts[part].awaited.count == 0;
    loop_after(reduce->deadline, is_complete || left < 0 ? 0 : left);
}

static void finish_part(void *arg)
{
    struct census_reduce *reduce = arg;
    children_each(reduce->context.children, give_up_if_awaited, reduce);
    enum census_part part = reduce->part++;
    schedule(reduce);
    reduce->context.done(reduce->context.arg, part, &reduce->parts[part].census);
}

struct census_reduce *census_reduce_begin(const struct census_reduce_context *context,
                                          struct census_request request)
{
    struct census_reduce *reduce = memory_zeroed(1, sizeof *reduce);
    *reduce = (struct census_reduce){.context = *context, .request = request, .began = loop_now()};
    reduce->deadline = loop_timer(context->loop, finish_part, reduce);
    children_each(context->children, ask, reduce);
    schedule(reduce);
    return reduce;
}

void census_reduce_destroy(struct census_reduce *reduce)
{
    if (!reduce)
        return;
    for (enum census_part part = 0; part < CENSUS_PART_COUNT; part++) {
        census_free(&reduce->parts[part].census);
        table_free(&reduce->parts[part].awaited, NULL);
    }
    loop_forget(&reduce->deadline);
    free(reduce);
}

void census_reduce_add_own(struct census_reduce *reduce, enum census_part part,
                           const struct census *own)
{
    if (own)
        census_merge(&reduce->parts[part].census, own);
    reduce->parts[part].has_own = true;
    schedule(reduce);
}

int census_reduce_add_answer(struct census_reduce *reduce, uint32_t child,
                             const struct message *answer, struct error *err)
{
    enum census_part part = answer->census.part;
    if (!reduce || answer->census.id != reduce->request.id ||
        !table_remove(&reduce->parts[part].awaited, KEY_OF(child)))
        return 0;
    schedule(reduce);
    if (!census_merge_packed(&reduce->parts[part].census, answer->census.packed))
        return error_set(err, "a malformed census");
    return 0;
}
