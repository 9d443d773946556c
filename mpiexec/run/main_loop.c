#include "mpiexec/run/main_loop.h"

#include "base/memory.h"
#include "mpiexec/diagnosis/mpir.h"
#include "mpiexec/run/proxy_messages.h"
#include "process/descendants.h"
#include "process/scratch.h"
#include "process/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* The verdict belongs after the ranks' last output, but does not wait long for that. */
#define VERDICT_DELAY_SECONDS 0.5

struct main_loop {
    struct run run;
    struct run_parts parts;
    struct starter starter;
    bool is_subreaper; /* of the local proxies, until we have cleaned up after them */
    struct event *signals;
    struct event *grace;
    struct event *verdict_delay;
};

static void say_verdict(void *arg)
{
    struct run *run = arg;
    const char *verdict = lifecycle_take_verdict(&run->lifecycle);
    if (verdict)
        console_say(run->console, verdict);
    if (verdict && run->lifecycle.has_culprit)
        crash_stacks_show(&run->crash_stacks, run->lifecycle.culprit, run->console, run->report);
}

static void signal_ranks(const struct run *run, int number)
{
    children_broadcast(run->children,
                       &(struct message){.type = MESSAGE_SIGNAL, .signal = (uint32_t)number});
}

static void end_job(struct main_loop *state, enum ending how, int signal)
{
    const struct run *run = &state->run;
    launch_progress_end(state->parts.progress);
    inspection_note_ending(state->parts.inspection, signal);
    report_end_stage(run->report, STAGE_RUN);
    if (how == ENDING_KILL && mpir_is_debugged()) {
        children_warn_of_stop(run->children);
        mpir_announce_abort(run->lifecycle.verdict.text);
    }
    children_broadcast(run->children,
                       &(struct message){.type = MESSAGE_END, .end = {how, (uint32_t)signal}});
    if (state->parts.nodes.connect_back)
        connect_back_close(state->parts.nodes.connect_back);
    if (how >= ENDING_SIGNAL)
        loop_after(state->verdict_delay, VERDICT_DELAY_SECONDS);
    run_check_finished(run);
}

static void step(void *arg, struct run_event event)
{
    struct main_loop *state = arg;
    struct run *run = &state->run;
    /* Once the time is up, nothing that happens changes the cause. */
    inspection_cut_short(state->parts.inspection);
    bool had_cause = lifecycle_has_cause(&run->lifecycle);
    struct actions actions = lifecycle_step(&run->lifecycle, &event);
    if (actions.notice.text[0]) {
        if (had_cause)
            say_verdict(run);
        console_say(run->console, actions.notice.text);
        if (event.type == EVENT_RANK_ENDED)
            crash_stacks_show(&run->crash_stacks, event.proc, run->console, run->report);
    }
    if (actions.starts_wait)
        loop_after(state->grace, actions.wait);
    if (actions.cancels_wait)
        event_del(state->grace);
    if (actions.announce_death)
        children_broadcast(
            run->children,
            &(struct message){.type = MESSAGE_RANK_LEFT, .proc = event.proc, .died = 1});
    if (actions.ending)
        end_job(state, actions.ending, actions.signal);
    else if (actions.signal)
        signal_ranks(run, actions.signal);
    if (actions.drops_output)
        console_drop_if_behind(run->console);
    else if (actions.stall_limit > 0)
        console_drop_if_stalled(run->console, actions.stall_limit);
}

static void show_profile(struct main_loop *state)
{
    struct run *run = &state->run;
    struct error err;
    if (profiler_show(&state->parts.profiler, &run->job_table, &run->placement->nodes, run->console,
                      run->report, &err) < 0)
        run_step(run, (struct run_event){.type = EVENT_WRITE_FAILED, .text = err.text});
}

static void finish(void *arg)
{
    struct main_loop *state = arg;
    struct run *run = &state->run;
    if (run_is_active(run) || !children_all_closed(run->children))
        return;
    event_del(state->grace);
    if (state->parts.nodes.connect_back && !connect_back_finish(state->parts.nodes.connect_back))
        return;
    /* Whatever a killed proxy left has come to us. */
    if (state->is_subreaper && run->lifecycle.state != RUN_FINISHING) {
        descendants_sweep();
        scratch_remove_abandoned();
        state->is_subreaper = false;
    }
    output_routing_close(state->parts.output);
    show_profile(state);
    rank_exit_print_exit_codes(&state->parts.exits);
    say_verdict(run);
    engine_server_conclude(state->parts.engine);
    if (console_is_idle(run->console))
        console_confirm(run->console);
    if (console_is_idle(run->console))
        event_base_loopbreak(run->loop);
}

static void on_drained(void *arg)
{
    struct run *run = arg;
    children_give_credit(run->children);
    run_check_finished(run);
}

static void on_output_lost(void *arg, const char *why)
{
    run_step(arg, (struct run_event){.type = EVENT_WRITE_FAILED, .text = why});
}

static void on_write_failed(void *arg, const char *stream, int error)
{
    if (error == EPIPE) {
        run_step(arg, (struct run_event){.type = EVENT_READER_GONE, .text = stream});
        return;
    }
    struct error err;
    errno = error;
    error_from_errno(&err, "some of the job's %s is lost", stream);
    on_output_lost(arg, err.text);
}

static const struct console_host console_host = {on_drained, on_write_failed};

static void on_input_failed(void *arg, const char *why)
{
    run_fail(arg, why);
}

static void reply(void *arg, struct proc proc, uint32_t call, bool ok, struct bytes value)
{
    run_reply(arg, proc, call, ok, value);
}

static void on_timed_out(void *arg)
{
    run_step(arg, (struct run_event){.type = EVENT_TIMED_OUT});
}

static void on_deadlocked(void *arg)
{
    const char *text = "ending the job, since it is in a deadlock; --end-deadlock-after 0 would "
                       "leave it running";
    run_step(arg, (struct run_event){.type = EVENT_DEADLOCKED, .text = text});
}

static void on_grace_over(void *arg)
{
    run_step(arg, (struct run_event){.type = EVENT_GRACE_OVER});
}

/* Where no shell could continue us, the kernel does not stop us, and the ranks go on too. */
static void suspend(const struct run *run)
{
    console_hide_status(run->console);
    signal_ranks(run, SIGTSTP);
    children_warn_of_stop(run->children);
    signals_act_by_default(SIGTSTP);
    signal_ranks(run, SIGCONT);
}

static void reap(const struct main_loop *state)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (!children_reaped(state->run.children, pid, status) && state->parts.nodes.connect_back)
            connect_back_reaped(state->parts.nodes.connect_back, pid, status);
    }
}

static void interrupt(void *arg, int number)
{
    run_step(arg,
             (struct run_event){.type = EVENT_SIGNALLED, .number = number, .time = loop_now()});
}

static void on_lost_in_pool(void *arg, const char *why)
{
    run_step(arg, (struct run_event){.type = EVENT_NODE_LOST, .text = why});
}

static const struct lease_host lease_host = {on_lost_in_pool, interrupt};

static void on_signal(void *arg)
{
    struct main_loop *state = arg;
    struct run *run = &state->run;
    int number = signals_next(event_get_fd(state->signals)).number;
    if (run->lifecycle.in_allocation && number && number != SIGCHLD && number != SIGTSTP)
        children_relay_signal(run->children, number);
    if (number == SIGCHLD)
        reap(state);
    else if (number == SIGTSTP)
        suspend(run);
    else if (number == SIGUSR1 || number == SIGUSR2)
        signal_ranks(run, number);
    else if (number)
        interrupt(run, number);
}

static int open_loop(struct main_loop *state, struct error *err)
{
    static const int handled[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP};
    struct run *run = &state->run;
    const struct job_config *config = run->config;
    int signal_fd = signals_open(handled, COUNT_OF(handled), err);
    if (signal_fd < 0 || starter_init(&state->starter, err) < 0)
        return -1;
    state->is_subreaper = descendants_become_subreaper();
    run->loop = loop_create(err);
    if (!run->loop)
        return -1;
    state->signals = loop_watch(run->loop, signal_fd, on_signal, state);
    state->grace = loop_timer(run->loop, on_grace_over, run);
    state->verdict_delay = loop_timer(run->loop, say_verdict, run);
    run->finish = loop_timer(run->loop, finish, state);
    run->lifecycle = (struct lifecycle){
        .policy = config->policy,
        .timeout = config->timeout,
        .grace = job_config_grace(config),
        .is_default_grace = config->grace < 0,
        .in_allocation = scheduler_is_present(environ),
    };
    run->console = console_create(run->loop, &console_host, run, err);
    trace_start(config->trace_topics, "mpiexec", &console_trace_sink, run->console);
    return run->console ? 0 : -1;
}

static int open_parts(struct main_loop *state, struct error *err)
{
    struct run *run = &state->run;
    struct run_parts *parts = &state->parts;
    if (profiler_open(&parts->profiler, run->config, err) < 0)
        return -1;
    if (start_nodes_open(&parts->nodes, state->is_subreaper, &proxy_messages_children_host, parts,
                         err) < 0)
        return -1;
    parts->output = output_routing_create(&run->config->output, run->console, on_output_lost, run);
    parts->jobs.output = parts->output;
    parts->stdin_forward =
        stdin_forward_create(run->loop, &run->job_table, run->children, on_input_failed, run);
    parts->fences = fences_create(&run->job_table, NULL, &proxy_messages_fence_host, parts);
    parts->exits.fences = parts->fences;
    rank_exit_open(&parts->exits);
    parts->progress = launch_progress_create(run, &parts->jobs);
    struct inspection_context context = {
        run->loop,    run->config,     &run->job_table, &run->placement->nodes, run->children,
        run->console, &state->starter, on_timed_out,    on_deadlocked,          run};
    parts->inspection = inspection_create(&context);
    if (run->placement->simulated &&
        !(parts->engine = engine_server_create(run, parts->inspection, err)))
        return -1;
    if (run->placement->lease)
        lease_watch(run->placement->lease, run->loop, &lease_host, run);
    return 0;
}

static void close_parts(struct run_parts *parts)
{
    lease_stop_watching(parts->run->placement->lease);
    engine_server_destroy(parts->engine);
    inspection_destroy(parts->inspection);
    profiler_close(&parts->profiler);
    start_nodes_close(&parts->nodes);
    stdin_forward_destroy(parts->stdin_forward);
    fences_destroy(parts->fences);
    name_service_free(&parts->names);
    bcast_source_free(&parts->bcast);
    pending_spawn_free(&parts->spawns);
    lost_peers_free(&parts->lost_peers);
    rank_exit_close(&parts->exits);
    launch_progress_destroy(parts->progress);
    start_job_free(&parts->jobs);
    output_routing_destroy(parts->output);
}

static void close_loop(struct main_loop *state)
{
    struct run *run = &state->run;
    job_table_free(&run->job_table);
    console_destroy(run->console);
    lifecycle_free(&run->lifecycle);
    crash_stacks_free(&run->crash_stacks);
    loop_forget(&state->signals);
    loop_forget(&state->grace);
    loop_forget(&state->verdict_delay);
    loop_forget(&run->finish);
    loop_destroy(run->loop);
}

/* A program that started us is rank 0, and would wait for ever for children that we have killed.
 * Intel MPI passes its own id, and MPICH passes the id of the child that became us. */
static void end_singleton(const struct main_loop *state, pid_t parent)
{
    const struct run *run = &state->run;
    pid_t passed = (pid_t)run->config->singleton.pid;
    bool is_parent = getppid() == parent && (passed == parent || passed == getpid());
    bool failed = run->lifecycle.state == RUN_KILLING && !run->lifecycle.interrupted_by;
    if (run->config->singleton.port && is_parent && failed && !state->parts.exits.first_rank_ending)
        kill(parent, SIGKILL);
}

int main_loop_run(const struct job_config *config, struct placement *placement,
                  struct job_spec *first_job, struct report *report, int *signal, struct error *err)
{
    struct main_loop state = {.run = {config, placement, report, .step = step, .arg = &state}};
    struct run *run = &state.run;
    struct run_parts *parts = &state.parts;
    *parts = (struct run_parts){
        .run = run,
        .nodes = {run, .spawns = &parts->spawns, .starter = &state.starter},
        .jobs = {run, .nodes = &parts->nodes, .spawns = &parts->spawns, .unplaced = first_job},
        .names = {.answer = reply, .arg = run},
        .spawns = {.run = run},
        .lost_peers = {.run = run},
        .exits = {run, .spawns = &parts->spawns, .lost_peers = &parts->lost_peers,
                  .nodes = &parts->nodes},
    };
    pid_t parent = getppid();
    int status = -1;
    if (open_loop(&state, err) == 0 && open_parts(&state, err) == 0) {
        report_end_stage(report, STAGE_PREPARE);
        start_job_first(&parts->jobs);
        event_base_dispatch(run->loop);
        end_singleton(&state, parent);
        status = run->lifecycle.status;
        report_end_stage(report, STAGE_CLEAN_UP);
        report_set_cause(report, lifecycle_cause(&run->lifecycle));
        if (run->lifecycle.has_culprit)
            report_set_culprit(report, run->lifecycle.culprit);
    }
    *signal = run->lifecycle.interrupted_by;
    close_parts(parts);
    close_loop(&state);
    return status;
}
