#include "mpiexec/tasks/tasks.h"

#include "base/list.h"
#include "base/loop.h"
#include "base/memory.h"
#include "base/text.h"
#include "bootstrap/hosts/textfile.h"
#include "mpiexec/lease/pool_link.h"
#include "mpiexec/options/pool_options.h"
#include "mpiexec/stdio/status_line.h"
#include "mpiexec/tasks/journal.h"
#include "mpiexec/tasks/task_logs.h"
#include "mpiexec/tasks/task_tally.h"
#include "process/descriptors.h"
#include "process/program.h"
#include "process/signals.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define TICK_SECONDS 0.5

enum {
    QUEUED_MAX = 16,
    FAILURES_SHOWN = 20,
};

/* A task whose mpiexec we have started. */
struct attempt {
    struct list_link others;
    const struct listed_task *task;
    pid_t pid;
    char *log;
    char *hosts; /* NULL while it waits for room */
    double began;
};

struct tasks {
    const struct job_config *config;
    struct task_list list;
    char *directory;
    struct journal journal;

    struct event_base *loop;
    struct event *signals;
    struct event *news;
    struct event *tick;
    struct starter starter;
    char *mpiexec;
    struct pool_link pool;
    struct status_line status_line;

    size_t next; /* in the list */
    struct list attempts;
    struct table by_pid;
    const struct attempt *unheard; /* of which the pool has yet to tell us */
    struct task_tally tally;
    bool is_stopping;
    int signal; /* that has interrupted us */
};

static void say(struct tasks *tasks, const char *text)
{
    status_line_hide(&tasks->status_line);
    fprintf(stderr, "mpiexec: %s\n", text);
}

static void signal_attempts(const struct tasks *tasks, bool those_that_run, int number)
{
    LIST_EACH (attempt, &tasks->attempts, struct attempt, others) {
        if ((attempt->hosts != NULL) == those_that_run)
            kill(attempt->pid, number);
    }
}

/* The tasks that run may finish. */
static void stop_for(struct tasks *tasks, const struct error *why)
{
    if (!tasks->is_stopping)
        say(tasks, why->text);
    tasks->is_stopping = true;
    signal_attempts(tasks, false, SIGTERM);
}

/* ---- starting ---- */

static pid_t start_mpiexec(const struct tasks *tasks, const struct listed_task *task, int log,
                           struct error *err)
{
    struct strings line = {0};
    struct strings argv = {0};
    task_add_words(task, &line);
    strings_add(&argv, "mpiexec");
    pool_options_for_task(tasks->config, &line, &argv);
    struct start_plan plan = {
        .program = tasks->mpiexec,
        .argv = argv.items,
        .envp = environ,
        .stdio = {-1, log, log},
        .death_signal = SIGKILL,
        .leave_terminal = true,
    };
    pid_t pid = process_start(&tasks->starter, &plan, err);
    strings_free(&argv);
    strings_free(&line);
    return pid;
}

static void free_attempt(struct attempt *attempt)
{
    free(attempt->log);
    free(attempt->hosts);
    free(attempt);
}

static int start(struct tasks *tasks, const struct listed_task *task, struct error *err)
{
    struct attempt *attempt = memory_zeroed(1, sizeof *attempt);
    *attempt = (struct attempt){.task = task, .pid = -1, .began = loop_now()};
    int log = task_logs_create(tasks->directory, task->line, &attempt->log, err);
    if (log >= 0) {
        attempt->pid = start_mpiexec(tasks, task, log, err);
        close(log);
    }
    if (attempt->pid < 0) {
        free_attempt(attempt);
        return error_prefix(err, "%s:%u", tasks->config->task_file, task->line);
    }
    list_append(&tasks->attempts, &attempt->others);
    table_put(&tasks->by_pid, KEY_OF(attempt->pid), attempt);
    tasks->unheard = attempt;
    return 0;
}

/* One at a time, so that they reach the queue in order. */
static void advance(struct tasks *tasks)
{
    while (!tasks->is_stopping && !tasks->unheard && tasks->next < tasks->list.count &&
           tasks->by_pid.count - tasks->tally.running < QUEUED_MAX) {
        const struct listed_task *task = &tasks->list.tasks[tasks->next++];
        struct error err;
        if (!journal_has_success(&tasks->journal, task) && start(tasks, task, &err) < 0)
            stop_for(tasks, &err);
    }
    if (tasks->by_pid.count == 0)
        event_base_loopbreak(tasks->loop);
}

/* ---- events ---- */

static void read_news(struct tasks *tasks)
{
    struct message message;
    struct error err;
    enum decode result;
    while ((result = pool_link_receive(&tasks->pool, false, &message, &err)) == DECODE_OK) {
        if (message.type == MESSAGE_POOL_REFUSAL) {
            error_set(&err, "%s", message.node.text);
            stop_for(tasks, &err);
        }
        if (message.type != MESSAGE_POOL_NEWS)
            continue;
        pid_t pid = (pid_t)message.news.pid;
        struct attempt *attempt = table_get(&tasks->by_pid, KEY_OF(pid));
        if (attempt == tasks->unheard)
            tasks->unheard = NULL;
        if (attempt && !attempt->hosts && *message.news.hosts) {
            attempt->hosts = text_copy(message.news.hosts);
            attempt->began = loop_now();
            tasks->tally.running++;
        }
    }
    if (result == DECODE_MALFORMED) {
        event_del(tasks->news);
        stop_for(tasks, &err);
    }
}

static void on_news(void *arg)
{
    read_news(arg);
    advance(arg);
}

static void tell_of_failure(struct tasks *tasks, const struct attempt *attempt, int status)
{
    struct error text;
    if (tasks->signal || tasks->tally.failed > FAILURES_SHOWN + 1)
        return;
    if (tasks->tally.failed > FAILURES_SHOWN)
        error_set(&text, "further failures are only in %s", tasks->journal.path);
    else
        error_set(&text, "%s:%u failed with status %d; see %s", tasks->config->task_file,
                  attempt->task->line, status, attempt->log);
    say(tasks, text.text);
}

static void record(struct tasks *tasks, const struct attempt *attempt, int status)
{
    double seconds = loop_now() - attempt->began;
    tasks->tally.ended_seconds += seconds;
    tasks->tally.succeeded += status == 0;
    tasks->tally.failed += status != 0;
    if (status != 0)
        tell_of_failure(tasks, attempt, status);
    struct journal_record entry = {
        .task = attempt->task,
        .log = strrchr(attempt->log, '/') + 1,
        .hosts = attempt->hosts ? attempt->hosts : "",
        .began = time(NULL) - (time_t)seconds,
        .seconds = seconds,
        .status = status,
    };
    struct error err;
    if (journal_add(&tasks->journal, &entry, &err) < 0)
        stop_for(tasks, &err);
}

static void on_ended(struct tasks *tasks, struct attempt *attempt, int wait_status)
{
    int status = signals_shell_status(wait_status);
    table_remove(&tasks->by_pid, KEY_OF(attempt->pid));
    list_remove(&tasks->attempts, &attempt->others);
    tasks->tally.running -= attempt->hosts != NULL;
    if (attempt == tasks->unheard)
        tasks->unheard = NULL;
    bool was_withdrawn = tasks->is_stopping && !attempt->hosts && status != 0;
    if (was_withdrawn)
        unlink(attempt->log);
    else
        record(tasks, attempt, status);
    free_attempt(attempt);
}

/* The pool tells us of a start before it tells the job, so that news is there by now. */
static void reap(struct tasks *tasks)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        struct attempt *attempt = table_get(&tasks->by_pid, KEY_OF(pid));
        if (attempt && !attempt->hosts)
            read_news(tasks);
        if (attempt)
            on_ended(tasks, attempt, status);
    }
}

/* Those that wait go first, or they would get the room that the others leave. */
static void signal_all(const struct tasks *tasks, int number)
{
    signal_attempts(tasks, false, number);
    signal_attempts(tasks, true, number);
}

static void on_signal(void *arg)
{
    struct tasks *tasks = arg;
    int number = signals_next(event_get_fd(tasks->signals)).number;
    if (number == SIGCHLD) {
        reap(tasks);
    } else if (number == SIGUSR1 || number == SIGUSR2) {
        signal_attempts(tasks, true, number);
    } else if (number == SIGTSTP) {
        status_line_hide(&tasks->status_line);
        signal_all(tasks, SIGTSTP);
        signals_act_by_default(SIGTSTP);
        signal_all(tasks, SIGCONT);
    } else if (number) {
        tasks->is_stopping = true;
        tasks->signal = number;
        signal_all(tasks, number);
    }
    advance(tasks);
}

static void on_tick(void *arg)
{
    struct tasks *tasks = arg;
    struct error err;
    if (journal_sync(&tasks->journal, &err) < 0)
        stop_for(tasks, &err);
    loop_after(tasks->tick, TICK_SECONDS);
    if (!status_line_open(&tasks->status_line))
        return;
    double running_seconds = 0;
    LIST_EACH (attempt, &tasks->attempts, struct attempt, others)
        running_seconds += attempt->hosts ? loop_now() - attempt->began : 0;
    struct buffer line = {0};
    task_tally_write_progress(&tasks->tally, running_seconds, &line);
    status_line_show(&tasks->status_line, line.data);
    buffer_free(&line);
}

/* ---- the whole ---- */

static int read_list(struct tasks *tasks, struct error *err)
{
    const char *path = tasks->config->task_file;
    struct buffer text = {0};
    int result = textfile_read(&text, path, "file of tasks", err);
    if (result == 0)
        result = task_list_parse(&tasks->list, buffer_bytes(&text), path, err);
    buffer_free(&text);
    return result;
}

static int read_journal(struct tasks *tasks, struct error *err)
{
    const struct job_config *config = tasks->config;
    tasks->directory = task_logs_open(config->task_logs, config->task_file, err);
    if (!tasks->directory)
        return -1;
    char *path = text_format("%s/journal", tasks->directory);
    int result = journal_open(&tasks->journal, path, err);
    free(path);
    return result == 0 && config->resumes ? journal_read(&tasks->journal, err) : result;
}

struct tasks *tasks_open(const struct job_config *config, struct error *err)
{
    struct tasks *tasks = memory_zeroed(1, sizeof *tasks);
    tasks->config = config;
    if (read_list(tasks, err) < 0 || read_journal(tasks, err) < 0) {
        tasks_close(tasks);
        return NULL;
    }
    tasks->tally.total = tasks->list.count;
    for (size_t i = 0; i < tasks->list.count; i++)
        tasks->tally.earlier += journal_has_success(&tasks->journal, &tasks->list.tasks[i]);
    return tasks;
}

void tasks_close(struct tasks *tasks)
{
    if (!tasks)
        return;
    task_list_free(&tasks->list);
    journal_close(&tasks->journal);
    free(tasks->directory);
    loop_forget(&tasks->signals);
    loop_forget(&tasks->news);
    loop_forget(&tasks->tick);
    loop_destroy(tasks->loop);
    starter_free(&tasks->starter);
    free(tasks->mpiexec);
    pool_link_close(&tasks->pool);
    table_free(&tasks->by_pid, NULL);
    free(tasks);
}

/* The pool answers once it watches, so that it misses none of our tasks. */
static int watch_pool(struct tasks *tasks, struct error *err)
{
    struct message message = {.type = MESSAGE_POOL_WATCH};
    if (pool_link_open(&tasks->pool, pool_link_find(), &message, err) < 0)
        return -1;
    return pool_link_receive(&tasks->pool, true, &message, err) == DECODE_OK ? 0 : -1;
}

static int prepare(struct tasks *tasks, struct error *err)
{
    static const int handled[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP};
    descriptors_hide_inherited();
    tasks->mpiexec = program_own_path(err);
    if (!tasks->mpiexec || watch_pool(tasks, err) < 0 || journal_begin(&tasks->journal, err) < 0)
        return -1;
    if (!tasks->config->resumes)
        task_logs_clear(tasks->directory);
    int signal_fd = signals_open(handled, COUNT_OF(handled), err);
    if (signal_fd < 0 || starter_init(&tasks->starter, err) < 0 ||
        !(tasks->loop = loop_create(err)))
        return -1;
    tasks->signals = loop_watch(tasks->loop, signal_fd, on_signal, tasks);
    tasks->news = loop_watch(tasks->loop, tasks->pool.fd, on_news, tasks);
    tasks->tick = loop_timer(tasks->loop, on_tick, tasks);
    loop_after(tasks->tick, TICK_SECONDS);
    loop_soon(tasks->news);
    return 0;
}

static int conclude(struct tasks *tasks)
{
    struct error err;
    if (journal_sync(&tasks->journal, &err) < 0)
        stop_for(tasks, &err);
    const struct task_tally *tally = &tasks->tally;
    bool is_complete = tally->earlier + tally->succeeded == tally->total;
    struct buffer summary = {0};
    if (tasks->signal)
        buffer_printf(&summary, "interrupted by %s; ", signals_name(tasks->signal).text);
    task_tally_write_summary(tally, &summary);
    buffer_printf(&summary, "; the logs are in %s%s", tasks->directory,
                  is_complete ? "" : ", and --resume runs the rest");
    say(tasks, summary.data);
    buffer_free(&summary);
    status_line_close(&tasks->status_line);
    signals_die_if_interrupt(tasks->signal);
    if (tasks->signal)
        return 128 + tasks->signal;
    return is_complete && !tasks->is_stopping ? 0 : 1;
}

int tasks_run(void *arg)
{
    struct tasks *tasks = arg;
    struct error err;
    if (prepare(tasks, &err) < 0) {
        say(tasks, err.text);
        return 1;
    }
    event_base_dispatch(tasks->loop);
    return conclude(tasks);
}
