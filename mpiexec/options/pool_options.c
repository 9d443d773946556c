#include "mpiexec/options/pool_options.h"

#include "base/text.h"
#include "mpiexec/options/options.h"

/* Each is the first spelling of its option. */
static const char about_nodes[] =
    "-hosts, -f, -machinefile, --default-hostfile, --default-hosts, -ppn, -pernode, --nodes, "
    "-nolocal, -localhost, -order-nodes, -launcher, -launcher-exec, -launcher-exec-args, -rmk, "
    "--launch-timeout, --node-timeout, -iface, --port-range, --no-munge, -enable-x, -disable-x";
static const char about_the_pool[] = "--pool, --trace, --allow-run-as-root";
static const char about_tasks[] = "--tasks, --resume, --task-logs";

static bool is_among(const struct given_option *given, const char *spellings)
{
    struct bytes rest = bytes_of(given->option->spellings);
    return options_spell(spellings, options_next_spelling(&rest));
}

static const char *first_among(const struct job_config *config, const char *spellings)
{
    for (size_t i = 0; i < config->given_count; i++) {
        if (is_among(&config->given[i], spellings))
            return config->given[i].words[0];
    }
    return NULL;
}

bool pool_options_has(const struct job_config *config, const char *spelling)
{
    return first_among(config, spelling);
}

const char *pool_options_first_about_nodes(const struct job_config *config)
{
    return first_among(config, about_nodes);
}

static bool is_of_job(const struct given_option *given)
{
    return !is_among(given, about_nodes) && !is_among(given, about_the_pool) &&
           !is_among(given, about_tasks);
}

/* Options that may stand on a line, but not apply to every line. */
static int check_for_all_tasks(const struct job_config *config, struct error *err)
{
    const struct output_style *output = &config->output;
    if (config->dry_run)
        return error_set(err, "--tasks has no dry run; try one of its lines with --dry-run");
    if (config->profile && *config->profile)
        return error_set(err,
                         "the tasks would overwrite each other's profile; give each line its own");
    if (config->report || output->files[0] || output->files[1] || output->copy_name)
        return error_set(err, "the tasks would overwrite each other's %s; give each line its own",
                         config->report ? "report" : "output files");
    return 0;
}

int pool_options_check(const struct job_config *config, struct error *err)
{
    const char *for_tasks = first_among(config, about_tasks);
    if (for_tasks && !config->task_file)
        return error_set(err, "%s goes only with --tasks FILE", for_tasks);
    if (config->task_file && (config->segment_count > 1 || config->segments[0].argv.count > 0))
        return error_set(err, "--tasks takes no program; each line of its file names one");
    if (!config->task_file && !config->starts_pool)
        return 0;
    if (pool_options_has(config, "--fanout") || pool_options_has(config, "-branch-count"))
        return error_set(err, "a pool has no fan-out: it reaches every node itself, so that none "
                              "depends on another");
    if (config->task_file)
        return check_for_all_tasks(config, err);
    for (size_t i = 0; i < config->given_count; i++) {
        if (is_of_job(&config->given[i]))
            return error_set(err, "%s is an option of a job; give it to an mpiexec below the pool",
                             config->given[i].words[0]);
    }
    return 0;
}

static bool has_same_option(const struct job_config *config, const struct option_spec *option)
{
    for (size_t i = 0; i < config->given_count; i++) {
        if (config->given[i].option == option)
            return true;
    }
    return false;
}

/* A later value replaces an earlier one, except where the parser takes that for a slip. */
void pool_options_for_task(const struct job_config *config, const struct strings *line,
                           struct strings *words)
{
    struct strings argv = {0};
    strings_add(&argv, "mpiexec");
    strings_add_all(&argv, line);
    struct job_config of_line;
    struct error ignored; /* the task's own mpiexec will say it */
    job_config_parse_words(&of_line, argv.items, &ignored);
    for (size_t i = 0; i < config->given_count; i++) {
        const struct given_option *given = &config->given[i];
        if (!is_of_job(given) || (given->option->once && has_same_option(&of_line, given->option)))
            continue;
        for (size_t word = 0; word < given->word_count; word++)
            strings_add(words, given->words[word]);
    }
    strings_add_all(words, line);
    job_config_free(&of_line);
    strings_free(&argv);
}
