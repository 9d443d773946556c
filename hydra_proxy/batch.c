#include "hydra_proxy/batch.h"

#include "base/text.h"
#include "hydra_proxy/embedded.h"
#include "hydra_proxy/line_buffering.h"
#include "process/descriptors.h"
#include "process/program.h"

#include <unistd.h>

#define OPEN_MPI_LIBRARY "libmpi.so.40"

/* Everything that leads to one rank. */
struct plumbing {
    int input;
    struct pair output[STREAM_COUNT];
    struct pair pmi;
    bool has_terminal; /* as its stdout */
};

/* A machine has a few thousand terminals for all its users, and a job can do without. */
static bool open_terminal(struct batch *batch, struct proc proc, struct pair *pair)
{
    struct error err;
    if (pair_open_terminal(pair, &err) == 0)
        return true;
    batch->wants_terminal = false;
    error_advise(&err, "from rank %u on, stdout is a pipe, for which programs may hold lines back",
                 proc.rank);
    node_say(batch->context->node, err.text);
    return false;
}

static int open_output(struct batch *batch, struct proc proc, struct plumbing *plumbing,
                       struct error *err)
{
    struct pair *out = &plumbing->output[STREAM_STDOUT];
    plumbing->has_terminal = batch->wants_terminal && open_terminal(batch, proc, out);
    if (!plumbing->has_terminal && pair_open(out, PAIR_FROM_CHILD, err) < 0)
        return -1;
    if (batch->spec->output.merge_stderr)
        return 0;
    return pair_open(&plumbing->output[STREAM_STDERR], PAIR_FROM_CHILD, err);
}

static int open_plumbing(struct batch *batch, struct proc proc, struct plumbing *plumbing,
                         struct error *err)
{
    *plumbing = (struct plumbing){-1, {PAIR_NONE, PAIR_NONE}, PAIR_NONE, false};
    if (open_output(batch, proc, plumbing, err) < 0)
        return -1;
    if (!batch->port && pair_open(&plumbing->pmi, PAIR_SOCKET, err) < 0)
        return -1;
    if (!rank_ranges_have(&batch->spec->stdin_ranks, proc.rank))
        return 0;
    plumbing->input = input_open(batch->context->input, proc.rank, err);
    return plumbing->input < 0 ? -1 : 0;
}

static void close_plumbing(struct plumbing *plumbing)
{
    if (plumbing->input >= 0)
        close(plumbing->input);
    pair_close(&plumbing->output[STREAM_STDOUT]);
    pair_close(&plumbing->output[STREAM_STDERR]);
    pair_close(&plumbing->pmi);
}

static int prepare_app(struct batch *batch, const struct app *app, struct error *err)
{
    struct node *node = batch->context->node;
    command_free(&batch->command);
    if (command_prepare(&batch->command, node, batch->spec, app, err) < 0)
        return -1;
    if (batch->spec->embedded_mpi && embedded_preload(&batch->command, &node->scratch, err) < 0)
        return -1;
    bool links_open_mpi = program_uses(batch->command.program, OPEN_MPI_LIBRARY);
    batch->wants_terminal =
        line_buffering_prepare(&batch->command, batch->spec, links_open_mpi, &node->scratch);
    batch->variables = (struct rank_variables){
        .spec = batch->spec,
        .host = node->name,
        .local_size = batch->count,
        .pmi_fd = batch->pmi_fd,
        .pmi_port = batch->port,
        .for_open_mpi = batch->spec->open_mpi_variables || links_open_mpi,
    };
    rank_variables_set_shared(&batch->variables, &batch->command.env);
    pmix_door_describe_job(batch->context->pmix, batch->spec, &batch->command.env);
    return 0;
}

static int prepare_rank(struct batch *batch, struct proc proc, const struct binding *binding,
                        struct error *err)
{
    struct environment *env = &batch->command.env;
    rank_variables_set_own(&batch->variables, proc.rank, batch->started, env);
    for (size_t i = 0; i < binding->env.count; i++)
        environment_put(env, binding->env.items[i]);
    return pmix_door_describe_rank(batch->context->pmix, proc, env, err);
}

static void adopt(const struct batch *batch, struct proc proc, struct plumbing *plumbing)
{
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        int fd = pair_keep_ours(&plumbing->output[stream]);
        bool is_terminal = stream == STREAM_STDOUT && plumbing->has_terminal;
        if (fd >= 0)
            output_add(batch->context->output, proc, stream, fd, is_terminal);
    }
    pmi_service_add(batch->context->pmi, proc, pair_keep_ours(&plumbing->pmi));
}

struct proc batch_next(const struct batch *batch)
{
    return (struct proc){batch->spec->id, batch->ranks[batch->started]};
}

int batch_begin_next(struct batch *batch, struct begun_rank *begun, struct error *err)
{
    struct proc proc = batch_next(batch);
    struct command *command = &batch->command;
    const struct app *app = &batch->spec->apps[job_spec_appnum(batch->spec, proc.rank)];
    bool is_first = command->app != app;
    if (is_first && prepare_app(batch, app, err) < 0)
        return -1;
    const struct binding *binding =
        machine_binding(batch->context->machine, proc.job, batch->started);
    if (prepare_rank(batch, proc, binding, err) < 0)
        return -1;
    if (batch->spec->reported)
        bulletin_place(batch->bulletin, proc, binding->cpus, binding->gpus);

    struct plumbing plumbing;
    struct starting *starting = NULL;
    pid_t pid = -1;
    if (open_plumbing(batch, proc, &plumbing, err) == 0) {
        enum stream errors = batch->spec->output.merge_stderr ? STREAM_STDOUT : STREAM_STDERR;
        struct start_plan plan = {
            .stdio = {plumbing.input, plumbing.output[STREAM_STDOUT].theirs,
                      plumbing.output[errors].theirs},
            .extra_fd = batch->port ? 0 : plumbing.pmi.theirs,
            .extra_target = batch->pmi_fd,
            .affinity = &binding->affinity,
            .crowded = batch->context->node->crowded,
            .held = batch->spec->held,
        };
        if (is_first)
            pid = command_start(command, batch->context->node, plan, err);
        else
            starting = command_begin(command, batch->context->node, plan);
    }
    bool has_begun = pid > 0 || starting;
    if (has_begun) {
        adopt(batch, proc, &plumbing);
        *begun = (struct begun_rank){proc, pid, starting, text_copy(command->program)};
        batch->started++;
    }
    close_plumbing(&plumbing);
    return has_begun ? 0 : -1;
}
