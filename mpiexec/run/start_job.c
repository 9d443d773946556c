#include "mpiexec/run/start_job.h"

#include "base/memory.h"
#include "mpiexec/placement/build_spec.h"
#include "mpiexec/placement/place_job.h"
#include "mpiexec/run/pending_spawn.h"

#include <stdlib.h>
#include <string.h>

static void start_remote_nodes(const struct run *run, const struct node_tree *nodes)
{
    children_start(run->children, nodes, run->nodes_cannot_relay ? NODES_MAX : run->config->fanout);
}

static void on_checked_in(void *arg, const struct node_tree *nodes)
{
    start_remote_nodes(arg, nodes);
}

static void on_connect_back_failed(void *arg, const struct node_tree *nodes, const char *why)
{
    if (nodes)
        launch_failed(arg, nodes, why);
    else
        run_fail(arg, why);
}

static void on_steps_ended(void *arg)
{
    run_check_finished(arg);
}

static void start_through_scheduler(struct run *run, const struct node_tree *nodes)
{
    static const struct connect_back_host host = {on_checked_in, on_connect_back_failed,
                                                  on_steps_ended};
    const struct placement *placement = run->placement;
    struct scheduler_config config = {
        run->loop,           &run->starter,   run->config, &placement->allocation,
        placement->launcher, run->proxy_path,
    };
    struct error err;
    if (!run->connect_back)
        run->connect_back = connect_back_create(&config, &host, run, &err);
    if (run->connect_back)
        connect_back_start(run->connect_back, nodes);
    else
        launch_failed(run, nodes, err.text);
}

/* Under Slurm even this machine is reached through srun: only a step is sure to have the job's
 * CPUs, and to get its signals. But in a container, there may be no srun to run. */
static bool is_forked(const struct run *run, const struct tree_node *node)
{
    const struct placement *placement = run->placement;
    size_t index;
    if (!nodes_is_local(&placement->nodes, node->id))
        return false;
    return placement->launcher != LAUNCHER_SLURM || run->config->singleton.port ||
           !allocation_find(&placement->allocation, node->name, &index) ||
           (!run->config->launcher_exec && !scheduler_has_command("srun"));
}

/* Not all that are known: a spawn that was refused may have named some. A slot query wants all. */
static bool *nodes_wanted_by(const struct job_spec *spec, size_t count)
{
    bool *wanted = memory_zeroed(count, sizeof *wanted);
    memset(wanted, spec->map.size == 0, count * sizeof *wanted);
    for (size_t i = 0; i < spec->map.block_count; i++) {
        const struct rank_block *block = &spec->map.blocks[i];
        memset(wanted + block->first_node, true, block->node_count * sizeof *wanted);
    }
    return wanted;
}

/* This machine needs no ssh, and relays for nobody. A proxy logs in to its children as the user
 * that it runs as, so hosts with a user of their own form a tree apart. */
static void start_new_nodes(struct run *run, const struct job_spec *spec)
{
    struct nodes *nodes = &run->placement->nodes;
    struct node_tree as_us = {0};
    struct node_tree as_others = {0};
    bool *wanted = nodes_wanted_by(spec, nodes->all.count);
    for (struct tree_node *node = nodes->all.nodes; node < nodes->all.nodes + nodes->all.count;
         node++) {
        if (!wanted[node->id] || table_put(&run->started_nodes, KEY_OF(node->id), run))
            continue;
        if (is_forked(run, node))
            children_start_here(run->children, &(struct node_tree){node, 1});
        else if (launcher_is_scheduler(run->placement->launcher))
            tree_add(&as_us, node->id, node->name, node->user);
        else if (node->user && nodes_names_this_machine(nodes, node->name))
            start_remote_nodes(run,
                               &(struct node_tree){node, 1}); /* only we mean it by "localhost" */
        else
            tree_add(node->user ? &as_others : &as_us, node->id, node->name, node->user);
    }
    if (!launcher_is_scheduler(run->placement->launcher))
        start_remote_nodes(run, &as_us);
    else if (as_us.count > 0)
        start_through_scheduler(run, &as_us);
    start_remote_nodes(run, &as_others);
    free(wanted);
    tree_free(&as_us);
    tree_free(&as_others);
}

int launch_handed_back(struct run *run, uint32_t child, struct bytes packed, struct error *err)
{
    struct node_tree nodes;
    int result = children_take_back(run->children, child, packed, &nodes, err);
    if (result == 0) {
        run->nodes_cannot_relay = true;
        start_remote_nodes(run, &nodes);
    }
    tree_free(&nodes);
    return result;
}

static void send_to_all_nodes(struct run *run, enum message_type type, const struct job_spec *spec)
{
    struct buffer packed = {0};
    job_spec_pack(&packed, spec);
    children_broadcast(run->children,
                       &(struct message){.type = type, .job = buffer_bytes(&packed)});
    buffer_free(&packed);
    start_new_nodes(run, spec);
}

static void finish_dry_run(struct run *run)
{
    struct buffer table = {0};
    dry_run_table_write(&run->dry_run_table, job_table_job(&run->job_table, 0), &table);
    console_print(run->console, STREAM_STDOUT, buffer_bytes(&table));
    buffer_free(&table);
    run_step(run, (struct run_event){.type = EVENT_NOTHING_TO_RUN});
}

static void print_map(const struct run *run, const struct job_spec *spec)
{
    struct buffer text = {0};
    for (size_t i = 0; i < spec->map.block_count; i++) {
        const struct rank_block *block = &spec->map.blocks[i];
        for (uint32_t k = 0; k < block->node_count; k++) {
            uint32_t first = block->first_rank + k * block->ranks_each;
            const char *host = nodes_name(&run->placement->nodes, block->first_node + k);
            if (block->ranks_each == 1)
                buffer_printf(&text, "%s: rank %u\n", host, first);
            else
                buffer_printf(&text, "%s: ranks %u-%u\n", host, first,
                              first + block->ranks_each - 1);
        }
    }
    console_print(run->console, STREAM_STDERR, buffer_bytes(&text));
    buffer_free(&text);
}

static void print_slots(const struct run *run)
{
    struct buffer text = {0};
    placement_write_slots(run->placement, &text);
    console_print(run->console, STREAM_STDERR, buffer_bytes(&text));
    buffer_free(&text);
}

static void say_how(const struct run *run, const struct job_spec *spec)
{
    const struct placement *placement = run->placement;
    enum scheduler scheduler = placement->allocation.scheduler;
    struct error text;
    error_set(&text,
              "starting job %u, of size %u; nodes: %zu, allocation: %s, launcher: %s, fan-out: %u, "
              "dialect: %s",
              spec->id, spec->map.size, placement->nodes.all.count,
              scheduler ? scheduler_name(scheduler) : "none", launcher_command(placement->launcher),
              run->config->fanout, dialect_names[spec->dialect]);
    console_say(run->console, text.text);
}

/* Takes over SPEC. */
static void start_job(struct run *run, struct job_spec *spec)
{
    job_table_add(&run->job_table, spec);
    output_routing_add_job(run->output_routing, spec, &run->placement->nodes);
    report_add_job(run->report, spec, &run->placement->nodes);
    if (run->config->verbose)
        say_how(run, spec);
    if (run->config->print_map || run->config->verbose)
        print_map(run, spec);
    run_step(run, (struct run_event){.type = EVENT_RANKS_ADDED, .number = (int)spec->map.size});
    if (spec->dry_run && !spec->binding.needs_topology)
        finish_dry_run(run);
    else
        send_to_all_nodes(run, MESSAGE_JOB, spec);
}

static void start_first_job(struct run *run)
{
    struct job_spec *spec = run->unplaced;
    run->unplaced = NULL;
    if (run->config->print_slots)
        print_slots(run);
    start_job(run, spec);
}

void launch_first_job(struct run *run)
{
    run->slot_answers_awaited = run->placement->queried_count;
    if (run->slot_answers_awaited > 0)
        send_to_all_nodes(run, MESSAGE_SLOT_QUERY, run->unplaced);
    else
        start_first_job(run);
}

void launch_surveyed(struct run *run, uint32_t node, uint32_t slots, const char *why_none)
{
    struct placement *placement = run->placement;
    /* A node that a spawn adds hears of the slot query too. */
    if (node >= placement->queried_count || placement->queried_slots[node] ||
        run->lifecycle.state != RUN_ACTIVE)
        return;
    struct error err;
    placement->queried_slots[node] = slots;
    if (slots == 0) {
        error_set(&err, "on %s: %s", nodes_name(&placement->nodes, node), why_none);
        run_fail(run, err.text);
    } else if (--run->slot_answers_awaited > 0) {
        return;
    } else if (place_job(run->unplaced, run->config, placement, &err) < 0) {
        run_fail(run, err.text);
    } else {
        start_first_job(run);
    }
}

void launch_previewed(struct run *run, uint32_t rank, const char *cpus, const char *gpus)
{
    const struct job_spec *spec = job_table_job(&run->job_table, 0);
    if (spec->dry_run && dry_run_table_add(&run->dry_run_table, spec, rank, cpus, gpus))
        finish_dry_run(run);
}

int launch_spawn(struct run *run, const struct message *request, struct error *err)
{
    if (run->lifecycle.state != RUN_ACTIVE ||
        job_table_is_retired(&run->job_table, request->proc.job))
        return 0;
    struct job_spec *spec = job_spec_unpack(request->spawn.job);
    if (!spec)
        return error_set(err, "a malformed 'spawn' message");
    struct error why;
    bool is_refused = build_spec_spawned_job(spec, run->config, &run->job_table, request->proc,
                                             run->placement, &why) < 0;
    pending_spawn_begin(run, spec, request->spawn.call, is_refused ? why.text : NULL);
    if (is_refused)
        job_spec_destroy(spec);
    else
        start_job(run, spec);
    return 0;
}

void launch_failed(struct run *run, const struct node_tree *nodes, const char *why)
{
    struct nodeset failed = {0};
    for (size_t i = 0; i < nodes->count; i++) {
        nodeset_append(&failed, nodes->nodes[i].id);
        table_remove(&run->started_nodes, KEY_OF(nodes->nodes[i].id));
    }
    if (run->unplaced || rankmap_count_on(job_table_map(&run->job_table, 0), &failed) > 0)
        run_fail(run, why);
    else
        pending_spawn_fail_on(run, &failed, why);
    nodeset_free(&failed);
}
