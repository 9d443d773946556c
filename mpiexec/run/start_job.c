#include "mpiexec/run/start_job.h"

#include "mpiexec/placement/build_spec.h"
#include "mpiexec/placement/place_job.h"

static void send_to_all_nodes(struct start_job *jobs, enum message_type type,
                              const struct job_spec *spec)
{
    struct buffer packed = {0};
    job_spec_pack(&packed, spec);
    children_broadcast(jobs->run->children,
                       &(struct message){.type = type, .job = buffer_bytes(&packed)});
    buffer_free(&packed);
    start_nodes_for_job(jobs->nodes, spec);
}

static void finish_dry_run(struct start_job *jobs)
{
    struct run *run = jobs->run;
    struct buffer table = {0};
    dry_run_table_write(&jobs->dry_run_table, job_table_job(&run->job_table, 0), &table);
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
static void start_job(struct start_job *jobs, struct job_spec *spec)
{
    struct run *run = jobs->run;
    job_table_add(&run->job_table, spec);
    output_routing_add_job(jobs->output, spec, &run->placement->nodes);
    report_add_job(run->report, spec, &run->placement->nodes);
    if (run->config->verbose)
        say_how(run, spec);
    if (run->config->print_map || run->config->verbose)
        print_map(run, spec);
    run_step(run, (struct run_event){.type = EVENT_RANKS_ADDED, .number = (int)spec->map.size});
    if (spec->dry_run && !spec->binding.needs_topology)
        finish_dry_run(jobs);
    else
        send_to_all_nodes(jobs, MESSAGE_JOB, spec);
}

static void start_first_job(struct start_job *jobs)
{
    struct job_spec *spec = jobs->unplaced;
    jobs->unplaced = NULL;
    if (jobs->run->config->print_slots)
        print_slots(jobs->run);
    start_job(jobs, spec);
}

void start_job_first(struct start_job *jobs)
{
    jobs->slot_answers_awaited = jobs->run->placement->queried_count;
    if (jobs->slot_answers_awaited > 0)
        send_to_all_nodes(jobs, MESSAGE_SLOT_QUERY, jobs->unplaced);
    else
        start_first_job(jobs);
}

void start_job_add_slots(struct start_job *jobs, uint32_t node, uint32_t slots,
                         const char *why_none)
{
    struct run *run = jobs->run;
    struct placement *placement = run->placement;
    /* A node that a spawn adds hears of the slot query too. */
    if (node >= placement->queried_count || placement->queried_slots[node] || !run_is_active(run))
        return;
    struct error err;
    placement->queried_slots[node] = slots;
    if (slots == 0) {
        error_set(&err, "on %s: %s", nodes_name(&placement->nodes, node), why_none);
        run_fail(run, err.text);
    } else if (--jobs->slot_answers_awaited > 0) {
        return;
    } else if (place_job(jobs->unplaced, run->config, placement, &err) < 0) {
        run_fail(run, err.text);
    } else {
        start_first_job(jobs);
    }
}

void start_job_add_binding(struct start_job *jobs, uint32_t rank, const char *cpus,
                           const char *gpus)
{
    const struct job_spec *spec = job_table_job(&jobs->run->job_table, 0);
    if (spec->dry_run && dry_run_table_add(&jobs->dry_run_table, spec, rank, cpus, gpus))
        finish_dry_run(jobs);
}

int start_job_spawn(struct start_job *jobs, const struct message *request, struct error *err)
{
    struct run *run = jobs->run;
    if (!run_is_active(run) || job_table_is_retired(&run->job_table, request->proc.job))
        return 0;
    struct job_spec *spec = job_spec_unpack(request->spawn.job);
    if (!spec)
        return error_set(err, "a malformed 'spawn' message");
    struct error why;
    bool is_refused = build_spec_spawned_job(spec, run->config, &run->job_table, request->proc,
                                             run->placement, &why) < 0;
    pending_spawn_begin(jobs->spawns, spec, request->spawn.call, is_refused ? why.text : NULL);
    if (is_refused)
        job_spec_destroy(spec);
    else
        start_job(jobs, spec);
    return 0;
}

void start_job_free(struct start_job *jobs)
{
    job_spec_destroy(jobs->unplaced);
    dry_run_table_free(&jobs->dry_run_table);
}
