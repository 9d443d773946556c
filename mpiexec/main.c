/* mpiexec: starts an MPI job and reports how it ended. */
#include "base/loop.h"
#include "base/memory.h"
#include "base/text.h"
#include "mpiexec/diagnosis/inspect_client.h"
#include "mpiexec/diagnosis/mpir.h"
#include "mpiexec/options/help.h"
#include "mpiexec/options/pool_options.h"
#include "mpiexec/placement/build_spec.h"
#include "mpiexec/pool/pool.h"
#include "mpiexec/run/main_loop.h"
#include "mpiexec/tasks/tasks.h"
#include "process/descriptors.h"
#include "process/signals.h"

#include <limits.h>
#include <signal.h>
#include <string.h>

enum {
    STATUS_USAGE = 2
};

static int complain(const struct error *err, int status)
{
    fprintf(stderr, "mpiexec: %s\n", err->text);
    return status;
}

static int finish_stdout(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return 0;
    struct error err;
    error_from_errno(&err, "cannot write to stdout");
    return complain(&err, 1);
}

static int inspect(uint32_t pid)
{
    struct buffer report = {0};
    struct error err;
    int result = inspect_client_ask(pid, &report, &err);
    fputs(buffer_text(&report), stdout);
    buffer_free(&report);
    return result < 0 ? complain(&err, 1) : finish_stdout();
}

static int inform(const struct job_config *config)
{
    if (config->action == ACTION_HELP)
        help_write_usage(config->help_topic, stdout);
    else if (config->action == ACTION_INFO)
        help_write_info(stdout);
    else
        help_write_version(stdout);
    return finish_stdout();
}

/* A shell turns <(command) into such a path, and local ranks can then open it. */
static void pass_on_named_descriptors(char **argv)
{
    static const char *const directories[] = {"/dev/fd/", "/proc/self/fd/"};
    for (; *argv; argv++) {
        for (size_t i = 0; i < COUNT_OF(directories); i++) {
            const char *path = strstr(*argv, directories[i]);
            const char *digits = path ? path + strlen(directories[i]) : "";
            uint32_t fd;
            if (bytes_to_number((struct bytes){digits, strspn(digits, "0123456789")}, INT_MAX, &fd))
                descriptors_pass_on((int)fd);
        }
    }
}

/* Writes the REPORT, if there is one, and returns the status to exit with. */
static int conclude(struct report *report, int status)
{
    struct error err;
    return report_close(report, status, &err) < 0 ? complain(&err, status ? status : 1) : status;
}

static int refuse(struct report *report, const struct error *why, int status)
{
    report_set_cause(report, why->text);
    return conclude(report, complain(why, status));
}

static int launch(const struct job_config *config, char **argv, struct report *report)
{
    descriptors_hide_inherited();
    pass_on_named_descriptors(argv);
    struct placement placement = {0};
    struct error err;
    struct job_spec *spec = build_spec_first_job(config, &placement, &err);
    int signal = 0;
    int status = spec ? main_loop_run(config, &placement, spec, report, &signal, &err) : -1;
    status = status < 0 ? refuse(report, &err, spec ? 1 : STATUS_USAGE) : conclude(report, status);
    placement_free(&placement);
    signals_die_if_interrupt(signal);
    return status;
}

/* Runs BODY in the pool that we are in, or else in a new one. */
static int run_in_pool(struct job_config *config, pool_body *body, void *arg)
{
    struct error err;
    const char *option = pool_options_first_about_nodes(config);
    if (pool_link_find() && !option)
        return body(arg);
    if (pool_link_find()) {
        error_set(&err, "%s is for a new pool, and this is already in one", option);
        return complain(&err, STATUS_USAGE);
    }
    config->stdin_ranks = "none"; /* it is the command's */
    struct pool_hosts hosts = {0};
    int signal = 0;
    bool has_hosts = pool_hosts_choose(&hosts, config, &err) == 0;
    int status = has_hosts ? pool_run(config, &hosts, body, arg, &signal, &err) : -1;
    pool_hosts_free(&hosts);
    signals_die_if_interrupt(signal);
    return status < 0 ? complain(&err, has_hosts ? 1 : STATUS_USAGE) : status;
}

static int run_tasks(struct job_config *config)
{
    struct error err;
    struct tasks *tasks = tasks_open(config, &err);
    int status = tasks ? run_in_pool(config, tasks_run, tasks) : complain(&err, STATUS_USAGE);
    tasks_close(tasks);
    return status;
}

/* A command line that is refused gets a report too, or that of an earlier job would remain. */
static int serve(struct job_config *config, char **argv)
{
    double began = loop_now();
    struct error refusal;
    bool refused = job_config_parse(config, argv, &refusal) < 0;
    if (!refused && config->action == ACTION_INSPECT)
        return inspect(config->inspected);
    if (!refused && config->action != ACTION_RUN)
        return inform(config);
    if (!refused && config->task_file)
        return run_tasks(config);
    if (!refused && config->starts_pool)
        return run_in_pool(config, pool_command_execute, config);
    struct error err;
    struct report *report = config->report ? report_open(config->report, argv, began, &err) : NULL;
    if (refused)
        return refuse(report, &refusal, STATUS_USAGE);
    if (config->report && !report)
        return complain(&err, STATUS_USAGE);
    config->debugged = mpir_is_debugged();
    return launch(config, argv, report);
}

int main(int argc UNUSED, char **argv)
{
    descriptors_fill_stdio();
    struct job_config config;
    int status = serve(&config, argv);
    job_config_free(&config);
    return status;
}
