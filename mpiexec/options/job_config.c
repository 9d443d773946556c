#include "mpiexec/options/job_config.h"

#include "base/text.h"
#include "bootstrap/allocation/slurm_caller.h"
#include "mpiexec/options/choose_dialect.h"
#include "mpiexec/options/mca_hosts.h"
#include "mpiexec/options/mca_sources.h"
#include "mpiexec/options/parser.h"
#include "mpiexec/options/pool_options.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_GRACE_SECONDS 10.0

/* The sources of defaults, as found by a first reading of the command line. */
struct sources {
    enum dialect dialect;
    bool open_mpi_variables;
    bool disregards_allocation;
    bool ml_env;
    struct table texts;   /* of its files, which may be pipes */
    struct strings intel; /* NAME=VALUE */
    struct mca_sources mca;
};

static int read_defaults_file(struct parser *parser, struct error *err)
{
    const char *named = getenv("HYDRA_CONFIG_FILE");
    const char *home = getenv("HOME");
    if (named && *named)
        return parser_read_file(parser, named, err);
    char *path = text_format("%s/.mpiexec.hydra.conf", home ? home : "");
    int result = home && access(path, F_OK) == 0 ? parser_read_file(parser, path, err) : 0;
    free(path);
    return result;
}

/* Hosts from the file of defaults must yield to any others, whether those are a list or a file. */
static void make_hosts_defaults(struct job_config *config)
{
    struct command_segment *first = &config->segments[0];
    if (first->argv.count > 0)
        return;
    if (first->hosts || config->host_file)
        config->default_host_file = first->hosts ? NULL : config->host_file;
    if (first->hosts)
        config->default_hosts = first->hosts;
    config->host_file = NULL;
    config->is_machine_file = false;
    first->hosts = NULL;
}

/* Intel MPI's launcher also obeys the variables that its line gives to the ranks. Those for
 * binding may differ between programs, so choose_binding reads them. */
static const char *variable_value(const struct sources *sources,
                                  const struct option_variable *variable)
{
    bool is_of_job = !text_equal(variable->option, "-binding");
    for (size_t i = sources->intel.count; i > 0 && is_of_job; i--) {
        const char *value = text_value_of(sources->intel.items[i - 1], variable->name);
        if (value)
            return value;
    }
    return getenv(variable->name);
}

static int read_variables(struct parser *parser, const struct sources *sources, struct error *err)
{
    for (const struct option_variable *variable = mpiexec_variables; variable->name; variable++) {
        const char *value = variable_value(sources, variable);
        if (!value || !*value || slurm_has_injected(variable->name, value))
            continue;
        if (parser_set_variable(parser, variable, value, err) < 0)
            return -1;
    }
    return 0;
}

static int read_defaults(struct parser *parser, const struct sources *sources, struct error *err)
{
    struct job_config *config = parser->config;
    config->dialect = sources->dialect;
    config->open_mpi_variables = sources->open_mpi_variables;
    if (config->dialect == DIALECT_OPEN_MPI || sources->ml_env)
        config->policy = END_ALWAYS;
    if (sources->disregards_allocation)
        config->scheduler = "none";
    if (mca_sources_apply(&sources->mca, MCA_FROM_FILE, parser, err) < 0 ||
        read_defaults_file(parser, err) < 0)
        return -1;
    make_hosts_defaults(config);
    strings_add_all(&config->all.env, &sources->mca.for_ranks);
    if (read_variables(parser, sources, err) < 0 ||
        mca_sources_apply(&sources->mca, MCA_FROM_ENVIRONMENT, parser, err) < 0 ||
        mca_sources_apply(&sources->mca, MCA_FROM_COMMAND_LINE, parser, err) < 0)
        return -1;
    parser_end_defaults(parser);
    return 0;
}

static int check_programs(const struct job_config *config, struct error *err)
{
    if (config->action == ACTION_INSPECT && config->segments[0].argv.count > 0)
        return error_set(err, "--inspect takes no program");
    /* Status 0 would say that the program had run. */
    if (config->action != ACTION_RUN && config->segments[0].argv.count > 0)
        return error_set(err, "--help and --version take no program; for hosts, use -H");
    if (config->action != ACTION_RUN)
        return 0;
    if (pool_options_check(config, err) < 0)
        return -1;
    if (!config->platform && !config->task_file && pool_options_has(config, "--simulate-cpu"))
        return error_set(err, "--simulate-cpu goes only with --simulate PLATFORM.xml");
    if (config->starts_pool || config->task_file)
        return 0;
    if (config->singleton.port) {
        bool alone = config->segment_count == 1 && config->segments[0].argv.count == 0;
        return alone ? 0 : error_set(err, "-pmi_args takes no program");
    }
    for (size_t i = 0; i < config->segment_count; i++) {
        if (config->segments[i].argv.count > 0)
            continue;
        if (config->segment_count > 1)
            return error_set(err, "segment %zu of the command line names no program", i + 1);
        return error_set(err, "no program was given; try 'mpiexec -n 4 ./program', or --help");
    }
    return 0;
}

void job_config_init(struct job_config *config)
{
    *config = (struct job_config){
        .signs.named = DIALECT_COUNT,
        .launcher = LAUNCHER_KIND_COUNT,
        .fanout = 32,
        .grace = -1,
        .deadlock_after = 10,
        .end_deadlock_after = -1,
        .cpu_scale = 1,
        .node_timeout = 300,
        .launch_timeout = 60,
        .stdin_ranks = "0",
    };
}

static int check_placement(const struct job_config *config, struct error *err)
{
    bool has_ppn = config->has_ppn_option;
    if (config->rank_file && (config->rank_map || has_ppn))
        return error_set(err, "--rankfile places every rank, so %s would have no effect",
                         has_ppn ? "-ppn" : "-rankmap");
    if (config->rank_map && has_ppn && config->slot_object)
        return error_set(err, "beside -rankmap, -ppn takes only a number");
    return 0;
}

/* Without SOURCES, only ARGV is read. */
static int parse(struct job_config *config, char **argv, struct sources *sources, struct error *err)
{
    struct parser parser;
    job_config_init(config);
    parser_init(&parser, config);
    parser.texts = sources ? &sources->texts : NULL;
    int result = sources ? read_defaults(&parser, sources, err) : 0;
    if (result == 0)
        result = parser_read_words(&parser, *argv ? argv + 1 : argv, err);
    parser_free(&parser);
    return result < 0 || check_programs(config, err) < 0 ? -1 : check_placement(config, err);
}

static void add_intel_variables(struct strings *intel, const struct strings *env)
{
    for (size_t i = 0; i < env->count; i++) {
        if (text_after(env->items[i], "I_MPI_"))
            strings_add(intel, env->items[i]);
    }
}

/* The command line decides which defaults apply, and it also overrides them. So if a first reading
 * finds any, they are applied and the command line is read again. */
static int parse_with_defaults(struct job_config *config, char **argv, struct sources *sources,
                               struct error *err)
{
    if (parse(config, argv, sources, err) < 0)
        return -1;
    if (config->action != ACTION_RUN)
        return 0;
    choose_dialect(config);
    sources->dialect = config->dialect;
    sources->open_mpi_variables = config->open_mpi_variables;
    sources->ml_env = config->ml_env;
    sources->disregards_allocation = config->scheduler && text_equal(config->scheduler, "none");
    add_intel_variables(&sources->intel, &config->all.env);
    for (size_t i = 0; i < config->segment_count; i++)
        add_intel_variables(&sources->intel, &config->segments[i].env);
    if (mca_sources_gather(&sources->mca, config, err) < 0)
        return -1;
    size_t found = sources->intel.count + sources->mca.count + sources->mca.for_ranks.count;
    if (found == 0 && config->dialect != DIALECT_OPEN_MPI && !config->ml_env)
        return 0;
    job_config_free(config);
    if (parse(config, argv, sources, err) < 0)
        return -1;
    return mca_settle_launcher(config, err);
}

static void free_text(void *text)
{
    buffer_free(text);
    free(text);
}

int job_config_parse(struct job_config *config, char **argv, struct error *err)
{
    struct sources sources = {0};
    int result = parse_with_defaults(config, argv, &sources, err);
    table_free(&sources.texts, free_text);
    strings_free(&sources.intel);
    mca_sources_free(&sources.mca);
    if (result == 0)
        return 0;
    /* A bad variable or file of defaults must not stand in the way of --help. */
    struct error ignored;
    job_config_free(config);
    bool informs = parse(config, argv, NULL, &ignored) == 0 && config->action != ACTION_RUN;
    return informs ? 0 : -1;
}

int job_config_parse_words(struct job_config *config, char **argv, struct error *err)
{
    return parse(config, argv, NULL, err);
}

char *job_config_keep(struct job_config *config, const char *text)
{
    strings_add(&config->owned, text);
    return config->owned.items[config->owned.count - 1];
}

double job_config_grace(const struct job_config *config)
{
    return config->grace < 0 ? DEFAULT_GRACE_SECONDS : config->grace;
}

static void free_segment(struct command_segment *segment)
{
    strings_free(&segment->listed);
    strings_free(&segment->env);
    strings_free(&segment->psets);
    strings_free(&segment->argv);
}

void job_config_free(struct job_config *config)
{
    for (size_t i = 0; i < config->segment_count; i++)
        free_segment(&config->segments[i]);
    free_segment(&config->all);
    strings_free(&config->owned);
    strings_free(&config->launcher_args);
    strings_free(&config->ssh_args);
    strings_free(&config->remote_shell);
    strings_free(&config->tune_files);
    strings_free(&config->binding);
    free(config->given);
    free(config->segments);
}
