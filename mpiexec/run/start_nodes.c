#include "mpiexec/run/start_nodes.h"

#include "base/memory.h"
#include "base/text.h"
#include "process/signals.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

/* A copy of stdin for a local rank 0, which then reads only what it wants, or 0. A terminal will
 * not do, since ranks run outside its foreground group, nor will what a caller left non-blocking.
 */
static uint32_t shareable_stdin(void)
{
    if (isatty(STDIN_FILENO) || fcntl(STDIN_FILENO, F_GETFL) & O_NONBLOCK)
        return 0;
    int fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return fd < 0 ? 0 : (uint32_t)fd;
}

/* Proxies start in their home directory, where a relative path would mean something else. */
static void pack_launcher_command(const struct run *run, struct buffer *out)
{
    const char *name = run->config->launcher_exec ? run->config->launcher_exec
                                                  : launcher_command(run->placement->launcher);
    char *path = strchr(name, '/') && name[0] != '/' ? realpath(name, NULL) : NULL;
    struct strings agent = {0};
    strings_adopt(&agent, path ? path : text_copy(name));
    strings_add_all(&agent, &run->config->launcher_args);
    if (!launcher_is_scheduler(run->placement->launcher))
        strings_add_all(&agent, &run->config->ssh_args);
    if (run->config->forward_x11 && run->placement->launcher == LAUNCHER_SSH)
        strings_add(&agent, "-X");
    pack_strings(out, &agent);
    strings_free(&agent);
}

static uint32_t milliseconds(double seconds)
{
    return (uint32_t)MAX(1, MIN(seconds * 1e3, UINT32_MAX));
}

int start_nodes_open(struct start_nodes *launch, bool is_subreaper,
                     const struct children_host *host, void *arg, struct error *err)
{
    struct run *run = launch->run;
    const struct job_config *config = run->config;
    launch->proxy_path = launcher_find_proxy(err);
    if (!launch->proxy_path)
        return -1;
    struct buffer agent = {0};
    pack_launcher_command(run, &agent);
    mode_t mask = umask(0);
    umask(mask);
    struct children_config settings = {
        .loop = run->loop,
        .starter = launch->starter,
        .start_timeout = config->launch_timeout,
        .watching = is_subreaper,
    };
    settings.setup = (struct setup){
        .launcher = run->placement->launcher,
        .launcher_argv = buffer_bytes(&agent),
        .proxy_path = launch->proxy_path,
        .fanout = config->fanout,
        .launch_timeout_ms = milliseconds(config->launch_timeout),
        .node_timeout_ms = milliseconds(config->node_timeout),
        .ignored_signals = signals_ignored(),
        .umask = mask,
        .stdin_fd = text_equal(config->stdin_ranks, "0") ? shareable_stdin() : 0,
    };
    run->children = children_create(&settings, host, arg);
    launch->cannot_relay |= run->placement->lease != NULL;
    buffer_free(&agent);
    return 0;
}

void start_nodes_close(struct start_nodes *launch)
{
    children_destroy(launch->run->children);
    connect_back_destroy(launch->connect_back);
    free(launch->proxy_path);
    table_free(&launch->started, NULL);
}

static void start_remote_nodes(const struct start_nodes *launch, const struct node_tree *nodes)
{
    children_start(launch->run->children, nodes,
                   launch->cannot_relay ? NODES_MAX : launch->run->config->fanout);
}

static void on_checked_in(void *arg, const struct node_tree *nodes)
{
    start_remote_nodes(arg, nodes);
}

static void on_connect_back_failed(void *arg, const struct node_tree *nodes, const char *why)
{
    struct start_nodes *launch = arg;
    if (nodes)
        start_nodes_failed(launch, nodes, why);
    else
        run_fail(launch->run, why);
}

static void on_steps_ended(void *arg)
{
    const struct start_nodes *launch = arg;
    run_check_finished(launch->run);
}

static void start_through_scheduler(struct start_nodes *launch, const struct node_tree *nodes)
{
    struct run *run = launch->run;
    static const struct connect_back_host host = {on_checked_in, on_connect_back_failed,
                                                  on_steps_ended};
    const struct placement *placement = run->placement;
    struct scheduler_config config = {
        run->loop,           launch->starter,    run->config, &placement->allocation,
        placement->launcher, launch->proxy_path,
    };
    struct error err;
    if (!launch->connect_back)
        launch->connect_back = connect_back_create(&config, &host, launch, &err);
    if (launch->connect_back)
        connect_back_start(launch->connect_back, nodes);
    else
        start_nodes_failed(launch, nodes, err.text);
}

/* Under Slurm even this machine is reached through srun: only a step is sure to have the job's
 * CPUs, and to get its signals. But in a container, there may be no srun to run. */
bool start_nodes_is_forked(const struct run *run, const struct tree_node *node)
{
    const struct placement *placement = run->placement;
    size_t index;
    if (placement->lease)
        return lease_forks_on(placement->lease, node->id);
    if (!nodes_is_local(&placement->nodes, node->id))
        return false;
    return placement->launcher != LAUNCHER_SLURM || run->config->singleton.port ||
           !allocation_find(&placement->allocation, node->name, &index) ||
           (!run->config->launcher_exec && !scheduler_has_command("srun"));
}

/* A spawn that was refused may have added nodes that no job needs. */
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

static void refuse_node(struct start_nodes *launch, struct tree_node *node)
{
    struct error why;
    error_set(&why, "cannot start on %s: the job has no room there in its pool", node->name);
    start_nodes_failed(launch, &(struct node_tree){node, 1}, why.text);
}

/* This machine needs no ssh, and relays for nobody. A proxy logs in to its children as the user
 * that it runs as, so hosts with a user of their own form a tree apart. A login to this machine
 * is not left to a proxy, to which "localhost" would mean another. */
void start_nodes_for_job(struct start_nodes *launch, const struct job_spec *spec)
{
    struct run *run = launch->run;
    struct nodes *nodes = &run->placement->nodes;
    const struct lease *lease = run->placement->lease;
    struct node_tree as_us = {0};
    struct node_tree as_others = {0};
    bool *wanted = nodes_wanted_by(spec, nodes->all.count);
    for (size_t i = 0; i < nodes->all.count; i++) {
        struct tree_node *node = &nodes->all.nodes[i];
        if (!wanted[node->id] || table_put(&launch->started, KEY_OF(node->id), launch))
            continue;
        if (lease && !lease_has_node(lease, node->id))
            refuse_node(launch, node);
        else if (start_nodes_is_forked(run, node))
            children_start_here(run->children, &(struct node_tree){node, 1});
        else if (launcher_is_scheduler(run->placement->launcher))
            tree_add(&as_us, node->id, node->name, node->user);
        else if (node->user && nodes_names_this_machine(nodes, node->name))
            start_remote_nodes(launch, &(struct node_tree){node, 1});
        else
            tree_add(node->user ? &as_others : &as_us, node->id, node->name, node->user);
    }
    if (!launcher_is_scheduler(run->placement->launcher))
        start_remote_nodes(launch, &as_us);
    else if (as_us.count > 0)
        start_through_scheduler(launch, &as_us);
    start_remote_nodes(launch, &as_others);
    free(wanted);
    tree_free(&as_us);
    tree_free(&as_others);
}

int start_nodes_take_back(struct start_nodes *launch, uint32_t child, struct bytes packed,
                          struct error *err)
{
    struct node_tree nodes;
    int result = children_take_back(launch->run->children, child, packed, &nodes, err);
    if (result == 0) {
        launch->cannot_relay = true;
        start_remote_nodes(launch, &nodes);
    }
    tree_free(&nodes);
    return result;
}

void start_nodes_failed(struct start_nodes *launch, const struct node_tree *nodes, const char *why)
{
    struct run *run = launch->run;
    struct idset failed = {0};
    for (size_t i = 0; i < nodes->count; i++) {
        idset_add(&failed, nodes->nodes[i].id);
        table_remove(&launch->started, KEY_OF(nodes->nodes[i].id));
    }
    if (run->job_table.count == 0 ||
        rankmap_count_on(job_table_map(&run->job_table, 0), &failed) > 0)
        run_fail(run, why);
    else
        pending_spawn_fail_on(launch->spawns, &failed, why);
    idset_free(&failed);
}
