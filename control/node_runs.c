#include "control/node_runs.h"

#include "base/memory.h"
#include "base/pack.h"

#include <stdlib.h>

void node_runs_add(struct node_runs *runs, struct node_run run)
{
    runs->items = memory_grow(runs->items, runs->count, sizeof run);
    runs->items[runs->count++] = run;
}

void node_runs_free(struct node_runs *runs)
{
    free(runs->items);
    *runs = (struct node_runs){0};
}

static int compare_firsts(const void *left, const void *right)
{
    const struct node_run *a = left;
    const struct node_run *b = right;
    return (a->first > b->first) - (a->first < b->first);
}

void node_runs_join(struct node_runs *runs)
{
    if (runs->count == 0)
        return;
    qsort(runs->items, runs->count, sizeof *runs->items, compare_firsts);
    struct node_run *kept = runs->items;
    for (size_t i = 1; i < runs->count; i++) {
        struct node_run next = runs->items[i];
        if (next.first == kept->first + kept->count && next.value == kept->value)
            kept->count += next.count;
        else
            *++kept = next;
    }
    runs->count = (size_t)(kept - runs->items) + 1;
}

void node_runs_pack(struct buffer *out, const struct node_runs *runs)
{
    for (size_t i = 0; i < runs->count; i++) {
        pack_u32(out, runs->items[i].first);
        pack_u32(out, runs->items[i].count);
        pack_u32(out, runs->items[i].value);
    }
}

int64_t node_runs_unpack(struct bytes packed, struct node_runs *runs)
{
    struct unpack in = {.rest = packed};
    int64_t nodes = 0;
    while (in.rest.len > 0) {
        struct node_run run = {.first = unpack_at_most(&in, NODES_MAX - 1)};
        run.count = unpack_at_most(&in, NODES_MAX - run.first);
        run.value = unpack_u32(&in);
        if (in.failed)
            return -1;
        node_runs_add(runs, run);
        nodes += run.count;
    }
    return nodes;
}
