#include "mpiexec/options.h"

#include "base/text.h"
#include "job/proc.h"
#include "mpiexec/request.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define SECONDS_MAX 1e9

enum {
    PSET_NAME_MAX = 255
};

static int parse_text(void *target, char *const *words, struct error *err)
{
    if (!*words[0])
        return error_set(err, "the value is empty");
    *(const char **)target = words[0];
    return 1;
}

static int parse_listed(void *target, char *const *words, struct error *err UNUSED)
{
    strings_add(target, words[0]);
    return 1;
}

/* Queries separate names with commas, and "mpi://" is the MPI standard's. */
static int parse_pset(void *target, char *const *words, struct error *err)
{
    if (!*words[0] || strchr(words[0], ',') || strlen(words[0]) > PSET_NAME_MAX ||
        text_after(words[0], "mpi://"))
        return error_set(err, "a name has 1 to %d characters, no comma, and no mpi:// in front",
                         PSET_NAME_MAX);
    return parse_listed(target, words, err);
}

static int parse_number(const char *word, uint32_t least, uint32_t most, uint32_t *number,
                        struct error *err)
{
    if (!text_to_number(word, most, number) || *number < least)
        return error_set(err, "'%s' is not a whole number from %u to %u",
                         text_excerpt(bytes_of(word)).text, least, most);
    return 1;
}

static int parse_ranks(void *target, char *const *words, struct error *err)
{
    return parse_number(words[0], 0, RANKS_MAX, target, err);
}

static int parse_ranks_per_node(void *target, char *const *words, struct error *err)
{
    return parse_number(words[0], 1, NODE_RANKS_MAX, target, err);
}

static int parse_fanout(void *target, char *const *words, struct error *err)
{
    return parse_number(words[0], 1, NODES_MAX, target, err);
}

static int parse_seconds(void *target, char *const *words, struct error *err)
{
    char *end;
    double seconds = strtod(words[0], &end);
    if (end == words[0] || *end || !(seconds >= 0 && seconds <= SECONDS_MAX))
        return error_set(err, "'%s' is not a number of seconds",
                         text_excerpt(bytes_of(words[0])).text);
    *(double *)target = seconds;
    return 1;
}

static int parse_some_seconds(void *target, char *const *words, struct error *err)
{
    if (parse_seconds(target, words, err) < 0)
        return -1;
    return *(double *)target > 0 ? 1 : error_set(err, "the time must be above 0");
}

static int parse_launcher(void *target, char *const *words, struct error *err)
{
    return launcher_kind_parse(words[0], target, err) < 0 ? -1 : 1;
}

/* NAME=VALUE, or NAME VALUE. */
static int parse_variable(void *target, char *const *words, struct error *err)
{
    if (words[0][0] == '\0' || words[0][0] == '=')
        return error_set(err, "the variable has no name");
    if (strchr(words[0], '=')) {
        strings_add(target, words[0]);
        return 1;
    }
    if (!words[1])
        return error_set(err, "%s has no value", text_excerpt(bytes_of(words[0])).text);
    strings_adopt(target, text_format("%s=%s", words[0], words[1]));
    return 2;
}

static void copy_variable(struct strings *env, const char *name)
{
    const char *value = getenv(name);
    if (value)
        strings_adopt(env, text_format("%s=%s", name, value));
}

/* NAME=VALUE, or the NAME of one of ours. */
static int parse_export(void *target, char *const *words, struct error *err)
{
    if (!words[0][0] || strchr(words[0], '='))
        return parse_variable(target, words, err);
    copy_variable(target, words[0]);
    return 1;
}

static int parse_variable_list(void *target, char *const *words, struct error *err UNUSED)
{
    struct segment *segment = target;
    segment->inheritance = INHERIT_NONE;
    for (struct bytes rest = bytes_of(words[0]); rest.len > 0;) {
        char *name = text_from_bytes(bytes_split(&rest, ','));
        copy_variable(&segment->listed, name);
        free(name);
    }
    return 1;
}

static int parse_singleton(void *target, char *const *words, struct error *err)
{
    struct singleton *singleton = target;
    if (!words[1] || !words[2] || !words[3])
        return error_set(err, "it takes four values");
    if (parse_number(words[0], 1, UINT16_MAX, &singleton->port, err) < 0 ||
        parse_number(words[3], 0, INT_MAX, &singleton->pid, err) < 0)
        return -1;
    return 4;
}

/* clang-format off */
#define JOB(member)     .scope = SCOPE_JOB, .offset = offsetof(struct request, member)
#define SEGMENT(member) .scope = SCOPE_SEGMENT, .offset = offsetof(struct segment, member)
#define ALL(member)     .scope = SCOPE_ALL, .offset = offsetof(struct segment, member)
#define FIRST(member)   .scope = SCOPE_FIRST, .offset = offsetof(struct segment, member)
#define BINDING(name)   .setting = (name), .parse = parse_listed, JOB(binding)

const struct option_spec mpiexec_options[] = {
    {.heading = "Ranks and hosts",
     .spellings = "-n, -np", .value = "COUNT", .parse = parse_ranks, SEGMENT(ranks),
     .help = "Start COUNT ranks of this program. The default is one for each slot."},
    {.spellings = "-hosts, -host, -hostlist, -H", .value = "LIST", .parse = parse_text,
     SEGMENT(hosts),
     .help = "Run on these hosts, such as a,b:4,user@n[01-08]. A host has one slot unless a "
             "count follows it. Given once, the list serves every program."},
    {.spellings = "-f, -hostfile, -machinefile", .value = "FILE",
     .parse = parse_text, JOB(host_file),
     .help = "Read the hosts from FILE, one a line: a, a:4 or a slots=4."},
    {.spellings = "-ppn, -N", .value = "COUNT", .parse = parse_ranks_per_node, JOB(ranks_per_node),
     .help = "Give every host COUNT slots. Ranks fill the slots in order, and start over if "
             "there are more ranks than slots."},
    {.spellings = "-wdir", .value = "DIR", .parse = parse_text, SEGMENT(wdir),
     .help = "Run this program in DIR, and not in the current directory."},
    {.spellings = "-path", .value = "DIRS", .parse = parse_text, SEGMENT(path),
     .help = "Look for this program in DIRS, before PATH and the working directory."},

    {.heading = "Binding",
     .spellings = "-bind-to, -binding", .value = "OBJECT[:N]", BINDING("bind-to"),
     .help = "Bind each rank to N of hwthread, core, l2cache, l3cache, numa or socket; or to "
             "user:0+2,1,4-5. The default is none."},
    {.spellings = "-map-by", .value = "HOW[:PE=N]", BINDING("map-by"),
     .help = "Spread ranks over an OBJECT, by slot, by node, or as ppr:N:OBJECT. PE binds each to "
             "N cores."},
    {.spellings = "-membind", .value = "POLICY", BINDING("membind"),
     .help = "Take memory as local, firsttouch, bind:NODES or interleave:NODES says."},
    {.spellings = "--depth, -d", .value = "COUNT", BINDING("depth"),
     .help = "Give each rank COUNT hardware threads."},
    {.spellings = "--cpu-bind", .value = "HOW", BINDING("cpu-bind"),
     .help = "Bind as PALS does: none, depth, core, thread, socket, numa, list:A:B or mask:X,Y."},
    {.spellings = "--rankfile, -rf", .value = "FILE", .parse = parse_text, JOB(rank_file),
     .help = "Read each rank's host and cores from FILE, in lines like \"rank 0=a slot=1:0-2\"."},
    {.spellings = "-gpus-per-proc", .value = "COUNT", BINDING("gpus-per-proc"),
     .help = "Make the COUNT GPUs nearest to each rank the ones that it sees."},
    {.spellings = "-report-bindings", .constant = true, JOB(report_bindings),
     .help = "Draw each node's cores, and the ranks on them, on stderr."},
    {.spellings = "--dry-run", .constant = true, JOB(dry_run),
     .help = "Print where each rank would run, and start none."},

    {.heading = "Environment",
     .spellings = "-env", .value = "NAME VALUE", .parse = parse_variable, SEGMENT(env),
     .help = "Set a variable for this program. NAME=VALUE works too."},
    {.spellings = "-genv", .value = "NAME VALUE", .parse = parse_variable, ALL(env),
     .help = "Set a variable for every program."},
    {.spellings = "-x", .value = "NAME[=VALUE]", .parse = parse_export, FIRST(env),
     .help = "Set a variable, or pass on its current value. Before the first program it applies "
             "to every program."},
    {.spellings = "-envlist", .value = "NAMES", .parse = parse_variable_list,
     .scope = SCOPE_SEGMENT,
     .help = "Pass on only these variables, which commas separate, to this program."},
    {.spellings = "-genvlist", .value = "NAMES", .parse = parse_variable_list, .scope = SCOPE_ALL,
     .help = "The same for every program."},
    {.spellings = "-envnone", .constant = INHERIT_NONE, SEGMENT(inheritance),
     .help = "Pass on no variables to this program. It keeps those of a bare login."},
    {.spellings = "-genvnone", .constant = INHERIT_NONE, ALL(inheritance),
     .help = "The same for every program."},
    {.spellings = "-envall", .constant = INHERIT_ALL, SEGMENT(inheritance),
     .help = "Pass on all variables to this program, which is the default."},
    {.spellings = "-genvall", .constant = INHERIT_ALL, ALL(inheritance),
     .help = "The same for every program."},

    {.heading = "Output",
     .spellings = "-l, -prepend-rank", .constant = true, JOB(label),
     .help = "Start each line with the rank that wrote it, as in \"[3] \"."},

    {.heading = "Ending a job",
     .spellings = "--timeout", .value = "SECONDS", .variable = "MPIEXEC_TIMEOUT",
     .parse = parse_seconds, JOB(timeout),
     .help = "End the job after SECONDS, with status 124. The default, 0, is no limit."},
    {.spellings = "--grace", .value = "SECONDS", .parse = parse_seconds, JOB(grace),
     .help = "Kill the ranks this long after passing on SIGINT, SIGTERM, SIGHUP or SIGQUIT. The "
             "default is 10."},
    {.spellings = "--abort-on-failure", .constant = END_ALWAYS, JOB(policy),
     .help = "End the job when any rank exits with a status other than 0."},
    {.spellings = "-disable-auto-cleanup", .constant = END_NEVER, JOB(policy),
     .help = "Keep the job running when a rank dies, and tell the others with SIGUSR1."},

    {.heading = "Reaching other hosts",
     .spellings = "-launcher, -bootstrap", .value = "ssh|fork", .parse = parse_launcher,
     JOB(launcher),
     .help = "How to start work on a host. The default is ssh; fork runs every host on this "
             "machine and looks up no name."},
    {.spellings = "-launcher-exec, -bootstrap-exec", .value = "PROGRAM", .parse = parse_text,
     JOB(agent),
     .help = "Run PROGRAM in place of ssh, with the same arguments."},
    {.spellings = "-rmk", .value = "NAME", .parse = parse_text, JOB(scheduler), .help = "The scheduler."},
    {.spellings = "-iface", .value = "NAME", .parse = parse_text, JOB(interface), .help = "The interface."},
    {.spellings = "--port-range", .value = "LOW:HIGH", .variable = "MPIEXEC_PORT_RANGE", .parse = parse_text, JOB(ports), .help = "Ports."},
    {.spellings = "--no-munge", .constant = true, JOB(no_munge), .help = "No munge."},
    {.spellings = "--node-timeout", .value = "SECONDS", .parse = parse_some_seconds, JOB(node_timeout), .help = "Give up."},
    {.spellings = "--fanout", .value = "COUNT", .parse = parse_fanout, JOB(fanout),
     .help = "Start at most COUNT hosts from any one host. The default is 32."},
    {.spellings = "--launch-timeout", .value = "SECONDS", .parse = parse_some_seconds,
     JOB(launch_timeout),
     .help = "Give up on a host that has not answered after SECONDS. The default is 60."},

    {.heading = "The MPI library",
     .spellings = "-memory-alloc-kinds", .value = "KINDS", .parse = parse_text, JOB(memory_kinds),
     .help = "Ask the library to support these kinds of memory, such as mpi,system,cuda."},
    {.spellings = "--pset", .value = "NAME", .parse = parse_pset, SEGMENT(psets),
     .help = "Put this program's ranks in the PMIx process set NAME."},
    {.spellings = "--pmix-library", .value = "FILE", .variable = "VOLLEY_PMIX_LIBRARY",
     .parse = parse_text, JOB(pmix_library),
     .help = "Serve PMIx with this libpmix, and not the one that Volley was built with."},
    {.spellings = "--pmix-eager", .constant = true, JOB(pmix_eager),
     .help = "Start libpmix before the ranks, so that its fabric plug-ins can set their variables."},
    {.spellings = "-pmi-port", .constant = true, JOB(pmi_port),
     .help = "Serve PMI on a loopback port, for wrappers that close inherited descriptors."},
    {.spellings = "-pmi_args", .value = "PORT INTERFACE KEY PID", .parse = parse_singleton,
     JOB(singleton),
     .help = "Serve a program that was started without mpiexec. Its library passes this."},

    {.heading = "Information",
     .spellings = "--help, -h", .constant = ACTION_HELP, JOB(action),
     .help = "Print this list."},
    {.spellings = "--version, -V", .constant = ACTION_VERSION, JOB(action),
     .help = "Print the version."},
    {0},
};
/* clang-format on */
