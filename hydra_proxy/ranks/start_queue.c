#include "hydra_proxy/ranks/start_queue.h"

#include "base/text.h"
#include "control/trace.h"
#include "hydra_proxy/ranks/crash_preload.h"
#include "hydra_proxy/ranks/embedded_mpi.h"
#include "hydra_proxy/ranks/line_buffering.h"
#include "hydra_proxy/ranks/ml_variables.h"
#include "hydra_proxy/ranks/rank_profile.h"
#include "process/descriptors.h"
#include "process/program.h"

#include <unistd.h>

#define OPEN_MPI_LIBRARY "libmpi.so.40"

/* The descriptors between the proxy and one rank. */
struct rank_fds {
    int input;
    struct pair output[STREAM_COUNT];
    struct pair pmi;
    bool has_terminal; /* as its stdout */
};

/* A machine has a few thousand terminals for all its users, and a job can do without. */
static bool open_terminal(struct start_queue *queue, struct proc proc, struct pair *pair)
{
    struct error err;
    if (pair_open_terminal(pair, &err) == 0)
        return true;
    queue->wants_terminal = false;
    error_advise(&err, "from rank %u on, stdout is a pipe, for which programs may hold lines back",
                 proc.rank);
    node_send_notice(queue->context->node, err.text);
    return false;
}

static int open_output(struct start_queue *queue, struct proc proc, struct rank_fds *fds,
                       struct error *err)
{
    struct pair *out = &fds->output[STREAM_STDOUT];
    fds->has_terminal = queue->wants_terminal && open_terminal(queue, proc, out);
    if (!fds->has_terminal && pair_open(out, PAIR_FROM_CHILD, err) < 0)
        return -1;
    if (queue->spec->output.merge_stderr)
        return 0;
    return pair_open(&fds->output[STREAM_STDERR], PAIR_FROM_CHILD, err);
}

static int open_fds(struct start_queue *queue, struct proc proc, struct rank_fds *fds,
                    struct error *err)
{
    *fds = (struct rank_fds){-1, {PAIR_NONE, PAIR_NONE}, PAIR_NONE, false};
    if (open_output(queue, proc, fds, err) < 0)
        return -1;
    if (!queue->port && pair_open(&fds->pmi, PAIR_SOCKET, err) < 0)
        return -1;
    if (!idset_has(&queue->spec->stdin_ranks, proc.rank))
        return 0;
    fds->input = input_open(queue->context->input, proc.rank, err);
    return fds->input < 0 ? -1 : 0;
}

static void close_fds(struct rank_fds *fds)
{
    if (fds->input >= 0)
        close(fds->input);
    pair_close(&fds->output[STREAM_STDOUT]);
    pair_close(&fds->output[STREAM_STDERR]);
    pair_close(&fds->pmi);
}

static int prepare_app(struct start_queue *queue, const struct app *app, struct error *err)
{
    struct node *node = queue->context->node;
    command_free(&queue->command);
    if (command_prepare(&queue->command, node, queue->spec, app, queue->context->bcast, err) < 0)
        return -1;
    if (embedded_mpi_prepare(&queue->command, queue->spec, &node->scratch, err) < 0)
        return -1;
    if (queue->spec->simulated &&
        embedded_mpi_prepare_simulation(&queue->command, &node->scratch, err) < 0)
        return -1;
    if (!queue->spec->no_crash_stacks)
        crash_preload_prepare(&queue->command, node);
    bool links_open_mpi = program_uses(queue->command.program, OPEN_MPI_LIBRARY);
    queue->wants_terminal =
        line_buffering_prepare(&queue->command, queue->spec, links_open_mpi, &node->scratch);
    queue->variables = (struct rank_variables){
        .spec = queue->spec,
        .host = node->name,
        .local_size = queue->count,
        .pmi_fd = queue->pmi_fd,
        .pmi_port = queue->port,
        .for_open_mpi =
            queue->spec->open_mpi_variables || queue->spec->ml.enabled || links_open_mpi,
    };
    rank_variables_set_shared(&queue->variables, &queue->command.env);
    pmix_listener_describe_job(queue->context->pmix, queue->spec, &queue->command.env);
    if (!queue->spec->ml.enabled)
        return 0;
    return ml_variables_set_shared(&queue->variables, node->id, queue->context->ml_server,
                                   &queue->command.env, err);
}

static int prepare_rank(struct start_queue *queue, struct proc proc, const struct binding *binding,
                        struct error *err)
{
    struct environment *env = &queue->command.env;
    rank_variables_set_own(&queue->variables, proc.rank, queue->started, env);
    if (queue->spec->ml.enabled)
        ml_variables_set_own(proc.rank, queue->started, env);
    if (queue->spec->profiled && rank_profile_prepare(queue->context->node, proc, env, err) < 0)
        return -1;
    for (size_t i = 0; i < binding->env.count; i++)
        environment_put(env, binding->env.items[i]);
    return pmix_listener_describe_rank(queue->context->pmix, proc, env, err);
}

static void adopt(const struct start_queue *queue, struct proc proc, struct rank_fds *fds)
{
    for (enum stdio_stream stream = 0; stream < STREAM_COUNT; stream++) {
        int fd = pair_keep_ours(&fds->output[stream]);
        bool is_terminal = stream == STREAM_STDOUT && fds->has_terminal;
        if (fd >= 0)
            output_add(queue->context->output, proc, stream, fd, is_terminal);
    }
    pmi_service_add(queue->context->pmi, proc, pair_keep_ours(&fds->pmi));
}

struct proc start_queue_next(const struct start_queue *queue)
{
    return (struct proc){queue->spec->id, queue->ranks[queue->started]};
}

static const struct app *next_app(const struct start_queue *queue)
{
    return &queue->spec->apps[job_spec_appnum(queue->spec, start_queue_next(queue).rank)];
}

bool start_queue_is_ready(const struct start_queue *queue)
{
    const struct ranks_context *context = queue->context;
    return bcast_copies_obtain(context->bcast, next_app(queue)) &&
           (!queue->spec->ml.enabled || context->ml_server->is_known);
}

int start_queue_begin_next(struct start_queue *queue, struct begun_rank *begun, struct error *err)
{
    struct proc proc = start_queue_next(queue);
    struct command *command = &queue->command;
    const struct app *app = next_app(queue);
    bool is_first = command->app != app;
    if (is_first && prepare_app(queue, app, err) < 0)
        return -1;
    const struct binding *binding =
        node_topology_binding(queue->context->node_topology, proc.job, queue->started);
    if (prepare_rank(queue, proc, binding, err) < 0)
        return -1;
    if (queue->spec->reported)
        start_report_place(queue->start_report, proc, binding->cpus, binding->gpus);

    struct rank_fds fds;
    struct starting *starting = NULL;
    pid_t pid = -1;
    if (open_fds(queue, proc, &fds, err) == 0) {
        enum stdio_stream errors = queue->spec->output.merge_stderr ? STREAM_STDOUT : STREAM_STDERR;
        struct start_plan plan = {
            .stdio = {fds.input, fds.output[STREAM_STDOUT].theirs, fds.output[errors].theirs},
            .extra_fd = queue->port ? 0 : fds.pmi.theirs,
            .extra_target = queue->pmi_fd,
            .affinity = &binding->affinity,
            .crowded = queue->context->node->crowded,
            .held = queue->spec->held,
        };
        trace_command(&proc, command->argv.items);
        if (is_first)
            pid = command_start(command, queue->context->node, plan, err);
        else
            starting = command_begin(command, queue->context->node, plan);
    }
    bool has_begun = pid > 0 || starting;
    if (has_begun) {
        adopt(queue, proc, &fds);
        *begun = (struct begun_rank){proc, pid, starting, text_copy(command->program)};
        queue->started++;
    }
    close_fds(&fds);
    return has_begun ? 0 : -1;
}
