#include "mpiexec/request.h"

#include "base/text.h"
#include "bootstrap/slurm_caller.h"
#include "mpiexec/choose_dialect.h"
#include "mpiexec/mca_hosts.h"
#include "mpiexec/mca_sources.h"
#include "mpiexec/parser.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_GRACE_SECONDS 10.0

/* What a first reading of the command line has brought to light. */
struct sources {
    enum dialect dialect;
    bool open_mpi_variables;
    bool disregards_allocation;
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

/* So that hosts from anywhere else replace them, in whichever form. */
static void make_hosts_defaults(struct request *request)
{
    struct segment *first = &request->segments[0];
    if (first->argv.count > 0)
        return;
    if (first->hosts || request->host_file)
        request->default_host_file = first->hosts ? NULL : request->host_file;
    if (first->hosts)
        request->default_hosts = first->hosts;
    request->host_file = NULL;
    request->is_machine_file = false;
    first->hosts = NULL;
}

/* Intel MPI's launcher also obeys the variables that its line gives to the ranks. Those for
 * binding may differ between programs, so choose_binding reads them. */
static const char *variable_value(const struct sources *sources,
                                  const struct option_variable *variable)
{
    bool is_of_job = !text_equal(variable->option, "-binding");
    for (size_t i = sources->intel.count; i > 0 && is_of_job; i--) {
        const char *rest = text_after(sources->intel.items[i - 1], variable->name);
        if (rest && *rest == '=')
            return rest + 1;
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
    struct request *request = parser->request;
    request->dialect = sources->dialect;
    request->open_mpi_variables = sources->open_mpi_variables;
    if (request->dialect == DIALECT_OPEN_MPI)
        request->policy = END_ALWAYS;
    if (sources->disregards_allocation)
        request->scheduler = "none";
    if (mca_sources_apply(&sources->mca, MCA_FROM_FILE, parser, err) < 0 ||
        read_defaults_file(parser, err) < 0)
        return -1;
    make_hosts_defaults(request);
    strings_add_all(&request->all.env, &sources->mca.for_ranks);
    if (read_variables(parser, sources, err) < 0 ||
        mca_sources_apply(&sources->mca, MCA_FROM_ENVIRONMENT, parser, err) < 0 ||
        mca_sources_apply(&sources->mca, MCA_FROM_COMMAND_LINE, parser, err) < 0)
        return -1;
    parser_end_defaults(parser);
    return 0;
}

static int check_programs(const struct request *request, struct error *err)
{
    if (request->action == ACTION_INSPECT && request->segments[0].argv.count > 0)
        return error_set(err, "--inspect takes no program");
    /* Status 0 would say that the program had run. */
    if (request->action != ACTION_RUN && request->segments[0].argv.count > 0)
        return error_set(err, "--help and --version take no program; for hosts, use -H");
    if (request->action != ACTION_RUN)
        return 0;
    if (request->singleton.port) {
        bool alone = request->segment_count == 1 && request->segments[0].argv.count == 0;
        return alone ? 0 : error_set(err, "-pmi_args takes no program");
    }
    for (size_t i = 0; i < request->segment_count; i++) {
        if (request->segments[i].argv.count > 0)
            continue;
        if (request->segment_count > 1)
            return error_set(err, "segment %zu of the command line names no program", i + 1);
        return error_set(err, "no program was given; try 'mpiexec -n 4 ./program', or --help");
    }
    return 0;
}

void request_init(struct request *request)
{
    *request = (struct request){
        .signs.named = DIALECT_COUNT,
        .launcher = LAUNCHER_KIND_COUNT,
        .fanout = 32,
        .grace = -1,
        .deadlock_after = 10,
        .node_timeout = 300,
        .launch_timeout = 60,
        .stdin_ranks = "0",
    };
}

static int check_placement(const struct request *request, struct error *err)
{
    bool has_ppn = request->has_ppn_option;
    if (request->rank_file && (request->rank_map || has_ppn))
        return error_set(err, "--rankfile places every rank, so %s would have no effect",
                         has_ppn ? "-ppn" : "-rankmap");
    return 0;
}

/* Without SOURCES, only ARGV is read. */
static int parse(struct request *request, char **argv, struct sources *sources, struct error *err)
{
    struct parser parser;
    request_init(request);
    parser_init(&parser, request);
    parser.texts = sources ? &sources->texts : NULL;
    int result = sources ? read_defaults(&parser, sources, err) : 0;
    if (result == 0)
        result = parser_read_words(&parser, *argv ? argv + 1 : argv, err);
    parser_free(&parser);
    return result < 0 || check_programs(request, err) < 0 ? -1 : check_placement(request, err);
}

static void add_intel_variables(struct strings *intel, const struct strings *env)
{
    for (size_t i = 0; i < env->count; i++) {
        if (text_after(env->items[i], "I_MPI_"))
            strings_add(intel, env->items[i]);
    }
}

/* The line decides which defaults there are, and they lie under it. So if it brings any to light,
 * all is read again. */
static int parse_with_defaults(struct request *request, char **argv, struct sources *sources,
                               struct error *err)
{
    if (parse(request, argv, sources, err) < 0)
        return -1;
    if (request->action != ACTION_RUN)
        return 0;
    choose_dialect(request);
    sources->dialect = request->dialect;
    sources->open_mpi_variables = request->open_mpi_variables;
    sources->disregards_allocation = request->scheduler && text_equal(request->scheduler, "none");
    add_intel_variables(&sources->intel, &request->all.env);
    for (size_t i = 0; i < request->segment_count; i++)
        add_intel_variables(&sources->intel, &request->segments[i].env);
    if (mca_sources_gather(&sources->mca, request, err) < 0)
        return -1;
    size_t found = sources->intel.count + sources->mca.count + sources->mca.for_ranks.count;
    if (found == 0 && request->dialect != DIALECT_OPEN_MPI)
        return 0;
    request_free(request);
    if (parse(request, argv, sources, err) < 0)
        return -1;
    return mca_settle_launcher(request, err);
}

static void free_text(void *text)
{
    buffer_free(text);
    free(text);
}

int request_parse(struct request *request, char **argv, struct error *err)
{
    struct sources sources = {0};
    int result = parse_with_defaults(request, argv, &sources, err);
    table_free(&sources.texts, free_text);
    strings_free(&sources.intel);
    mca_sources_free(&sources.mca);
    if (result == 0)
        return 0;
    /* A bad variable or file of defaults must not stand in the way of --help. */
    struct error ignored;
    request_free(request);
    bool informs = parse(request, argv, NULL, &ignored) == 0 && request->action != ACTION_RUN;
    return informs ? 0 : -1;
}

int request_parse_words(struct request *request, char **argv, struct error *err)
{
    return parse(request, argv, NULL, err);
}

char *request_keep(struct request *request, const char *text)
{
    strings_add(&request->owned, text);
    return request->owned.items[request->owned.count - 1];
}

double request_grace(const struct request *request)
{
    return request->grace < 0 ? DEFAULT_GRACE_SECONDS : request->grace;
}

static void free_segment(struct segment *segment)
{
    strings_free(&segment->listed);
    strings_free(&segment->env);
    strings_free(&segment->psets);
    strings_free(&segment->argv);
}

void request_free(struct request *request)
{
    for (size_t i = 0; i < request->segment_count; i++)
        free_segment(&request->segments[i]);
    free_segment(&request->all);
    strings_free(&request->owned);
    strings_free(&request->agent_args);
    strings_free(&request->ssh_args);
    strings_free(&request->remote_shell);
    strings_free(&request->tune_files);
    strings_free(&request->binding);
    free(request->segments);
}
