#include "mpiexec/run/run.h"

#include "base/memory.h"
#include "mpiexec/diagnosis/mpir.h"
#include "mpiexec/run/proxy_messages.h"
#include "mpiexec/run/rank_exit.h"
#include "mpiexec/run/start_job.h"
#include "process/descendants.h"
#include "process/scratch.h"
#include "process/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

/* The verdict belongs after the ranks' last words, but does not wait long for them. */
#define VERDICT_DELAY_SECONDS 0.5
#define READER_SECONDS_MIN 3.0

static void say_verdict(void *arg)
{
    struct run *run = arg;
    const char *verdict = lifecycle_take_verdict(&run->lifecycle);
    if (verdict)
        console_say(run->console, verdict);
}

static void signal_ranks(const struct run *run, int number)
{
    children_broadcast(run->children,
                       &(struct message){.type = MESSAGE_SIGNAL, .signal = (uint32_t)number});
}

static void end_job(struct run *run, enum ending how, int signal)
{
    launch_progress_end(run->launch_progress);
    report_end_stage(run->report, STAGE_RUN);
    if (how == ENDING_KILL && mpir_is_debugged()) {
        children_warn_of_stop(run->children);
        mpir_announce_abort(run->lifecycle.verdict.text);
    }
    children_broadcast(run->children,
                       &(struct message){.type = MESSAGE_END, .end = {how, (uint32_t)signal}});
    if (run->connect_back)
        connect_back_close(run->connect_back);
    if (how == ENDING_SIGNAL)
        loop_after(run->grace, run->lifecycle.grace);
    if (how >= ENDING_SIGNAL)
        loop_after(run->verdict_delay, VERDICT_DELAY_SECONDS);
    run_check_finished(run);
}

/* A reader may be busy with what it has taken, but someone who presses a key is waiting. */
static double seconds_for_reader(const struct run *run, const struct run_event *event)
{
    bool by_key =
        event->type == EVENT_SIGNALLED && (event->number == SIGINT || event->number == SIGQUIT);
    return by_key ? READER_SECONDS_MIN : MAX(READER_SECONDS_MIN, run->lifecycle.grace);
}

void run_step(struct run *run, struct run_event event)
{
    /* Once the time is up, nothing that happens changes the cause. */
    inspection_cut_short(run->inspection);
    bool had_cause = lifecycle_has_cause(&run->lifecycle);
    struct actions actions = lifecycle_step(&run->lifecycle, &event);
    if (actions.notice.text[0]) {
        if (had_cause)
            say_verdict(run);
        console_say(run->console, actions.notice.text);
    }
    if (actions.starts_wait)
        loop_after(run->grace, actions.wait);
    if (actions.announce_death)
        children_broadcast(
            run->children,
            &(struct message){.type = MESSAGE_RANK_LEFT, .proc = event.proc, .died = 1});
    if (actions.ending)
        end_job(run, actions.ending, actions.signal);
    else if (actions.signal)
        signal_ranks(run, actions.signal);
    /* The scheduler follows its SIGTERM with a SIGKILL when the site's own grace period is over. */
    if (event.type == EVENT_SIGNALLED && event.number == SIGTERM && run->lifecycle.in_allocation &&
        run->config->grace < 0)
        event_del(run->grace);

    if (actions.patience == OUTPUT_DROP_IF_STALLED)
        console_drop_if_stalled(run->console, seconds_for_reader(run, &event));
    else if (actions.patience == OUTPUT_DROP)
        console_drop_if_behind(run->console);
}

const char *run_host_of(const struct run *run, struct proc proc)
{
    return nodes_name(&run->placement->nodes, job_table_node_of(&run->job_table, proc));
}

void run_fail(struct run *run, const char *why)
{
    run_step(run, (struct run_event){.type = EVENT_FAILED, .text = why});
}

static void finish(void *arg)
{
    struct run *run = arg;
    if (run->lifecycle.state == RUN_ACTIVE || !children_all_closed(run->children))
        return;
    event_del(run->grace);
    if (run->connect_back && !connect_back_finish(run->connect_back))
        return;
    /* Whatever a killed proxy left has come to us. */
    if (run->watching && run->lifecycle.state != RUN_FINISHING) {
        descendants_sweep();
        scratch_remove_abandoned();
        run->watching = false;
    }
    output_routing_close(run->output_routing);
    rank_exit_print_exit_codes(run);
    say_verdict(run);
    if (console_is_idle(run->console))
        console_confirm(run->console);
    if (console_is_idle(run->console))
        event_base_loopbreak(run->loop);
}

void run_check_finished(struct run *run)
{
    if (run->lifecycle.state != RUN_ACTIVE)
        loop_soon(run->finish);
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

static void on_time_limit(void *arg)
{
    const struct run *run = arg;
    inspection_time_out(run->inspection);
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

static void reap(const struct run *run)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (!children_reaped(run->children, pid, status) && run->connect_back)
            connect_back_reaped(run->connect_back, pid, status);
    }
}

static void on_signal(void *arg)
{
    struct run *run = arg;
    int number = signals_next(event_get_fd(run->signals)).number;
    if (run->lifecycle.in_allocation && number && number != SIGCHLD && number != SIGTSTP)
        children_relay_signal(run->children, number);
    if (number == SIGCHLD)
        reap(run);
    else if (number == SIGTSTP)
        suspend(run);
    else if (number == SIGUSR1 || number == SIGUSR2)
        signal_ranks(run, number);
    else if (number)
        run_step(run,
                 (struct run_event){.type = EVENT_SIGNALLED, .number = number, .time = loop_now()});
}

static int open_run(struct run *run, struct error *err)
{
    static const int handled[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP};
    const struct job_config *config = run->config;
    int signal_fd = signals_open(handled, COUNT_OF(handled), err);
    if (signal_fd < 0 || starter_init(&run->starter, err) < 0)
        return -1;
    run->watching = descendants_become_subreaper();
    run->loop = loop_create(err);
    if (!run->loop)
        return -1;
    run->signals = loop_watch(run->loop, signal_fd, on_signal, run);
    run->time_limit = loop_timer(run->loop, on_time_limit, run);
    run->grace = loop_timer(run->loop, on_grace_over, run);
    run->verdict_delay = loop_timer(run->loop, say_verdict, run);
    run->finish = loop_timer(run->loop, finish, run);
    run->inspection = inspection_create(run);
    if (config->timeout > 0)
        loop_after(run->time_limit, config->timeout);
    run->lifecycle = (struct lifecycle){
        .policy = config->policy,
        .timeout = config->timeout,
        .grace = job_config_grace(config),
        .in_allocation = scheduler_is_present(environ),
    };
    run->console = console_create(run->loop, &console_host, run, err);
    run->output_routing = output_routing_create(&config->output, run->console, on_output_lost, run);
    run->launch_progress = launch_progress_create(run);
    return run->console ? 0 : -1;
}

static void close_run(struct run *run)
{
    inspection_destroy(run->inspection);
    dispatch_close(run);
    launch_progress_destroy(run->launch_progress);
    job_spec_destroy(run->unplaced);
    dry_run_table_free(&run->dry_run_table);
    output_routing_destroy(run->output_routing);
    console_destroy(run->console);
    lifecycle_free(&run->lifecycle);
    loop_forget(&run->signals);
    loop_forget(&run->time_limit);
    loop_forget(&run->grace);
    loop_forget(&run->verdict_delay);
    loop_forget(&run->finish);
    loop_destroy(run->loop);
}

/* A program that started us is rank 0, and would wait for ever for children that we have killed.
 * Intel MPI passes its own id, and MPICH passes the id of the child that became us. */
static void end_singleton(const struct run *run, pid_t parent)
{
    pid_t passed = (pid_t)run->config->singleton.pid;
    bool is_parent = getppid() == parent && (passed == parent || passed == getpid());
    bool failed = run->lifecycle.state == RUN_KILLING && !run->lifecycle.interrupted_by;
    if (run->config->singleton.port && is_parent && failed && !run->first_rank_ending)
        kill(parent, SIGKILL);
}

int run_job(const struct job_config *config, struct placement *placement,
            struct job_spec *first_job, struct report *report, int *signal, struct error *err)
{
    struct run run = {
        .config = config, .placement = placement, .unplaced = first_job, .report = report};
    pid_t parent = getppid();
    int status = -1;
    if (open_run(&run, err) == 0 && dispatch_open(&run, err) == 0) {
        report_end_stage(report, STAGE_PREPARE);
        launch_first_job(&run);
        event_base_dispatch(run.loop);
        end_singleton(&run, parent);
        status = run.lifecycle.status;
        report_end_stage(report, STAGE_CLEAN_UP);
        report_set_cause(report, lifecycle_cause(&run.lifecycle));
        if (run.lifecycle.has_culprit)
            report_set_culprit(report, run.lifecycle.culprit);
    }
    *signal = run.lifecycle.interrupted_by;
    close_run(&run);
    return status;
}
