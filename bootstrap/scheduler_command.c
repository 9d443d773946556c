#include "bootstrap/scheduler_command.h"

#include "base/memory.h"
#include "base/text.h"
#include "bootstrap/allocation/slurm_gres.h"
#include "process/program.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* srun takes options from the variables that begin so. They were meant for the ranks, for another
 * step or for the whole job, which a step on some of its nodes cannot match. */
static const char *const srun_settings[] = {
    "SLURM_CPU_BIND",      "SLURM_MEM_BIND",
    "SLURM_EXPORT_ENV",    "SRUN_",
    "SLURM_LABELIO",       "SLURM_STD",
    "SLURM_UNBUFFEREDIO",  "SLURM_EXACT",
    "SLURM_EXCLUSIVE",     "SLURM_NTASKS",
    "SLURM_NPROCS",        "SLURM_CPUS_PER_",
    "SLURM_TRES_PER_TASK", "SLURM_GPUS",
    "SLURM_GPU_BIND",      "SLURM_GRES",
    "SLURM_TRES_BIND",     "SLURM_MEM_PER_",
    "SLURM_DISTRIBUTION",  "SLURM_HOSTFILE",
    "SLURM_HINT",          "SLURM_THREADS_PER_CORE",
    "SLURM_WAIT",          "SLURM_KILL_BAD_EXIT",
    "SLURM_MPI_TYPE",      "SLURM_TIMELIMIT",
    "SLURM_IMMEDIATE",     "SLURM_REMOTE_CWD",
    "SLURM_WORKING_DIR",   "SLURM_BCAST",
    "SLURM_DEBUG",
};

static void add_words(struct strings *argv, const char *words)
{
    for (struct bytes rest = bytes_of(words); rest.len > 0;)
        strings_adopt(argv, text_from_bytes(bytes_split(&rest, ' ')));
}

static bool is_srun_setting(const char *entry)
{
    for (size_t i = 0; i < COUNT_OF(srun_settings); i++) {
        if (text_after(entry, srun_settings[i]))
            return true;
    }
    return false;
}

/* Where HOST stands in the allocation: its het group, or its line of the node file. */
static bool find_position(const struct scheduler_launch *launch, const char *host,
                          uint32_t *position)
{
    size_t index;
    if (!allocation_find(launch->allocation, host, &index))
        return false;
    *position = launch->allocation->positions[index];
    return true;
}

static bool find_het_group(const struct scheduler_launch *launch, uint32_t *group)
{
    *group = 0;
    return launch->allocation->heterogeneous &&
           find_position(launch, launch->hosts->items[0], group);
}

/* The step overlaps all others, so that two mpiexecs can run, and has all the job's CPUs. */
static void add_srun_options(struct strings *argv, const struct scheduler_launch *launch,
                             const char *nodes)
{
    add_words(argv, "--ntasks-per-node=1 --overlap --whole --mpi=none --cpu-bind=none --export=ALL "
                    "--kill-on-bad-exit=0 --wait=0 --input=none --chdir=/ --job-name=mpiexec");
    strings_adopt(argv, text_format("--nodes=%zu", launch->hosts->count));
    strings_adopt(argv, text_format("--ntasks=%zu", launch->hosts->count));
    strings_adopt(argv, text_format("--nodelist=%s", nodes));
    uint32_t group;
    if (find_het_group(launch, &group))
        strings_adopt(argv, text_format("--het-group=%u", group));
}

/* Whether NEXT is NAME with the number that begins at STEM made one higher. */
static bool follows(const char *name, const char *next, size_t stem)
{
    uint32_t number;
    uint32_t next_number;
    return strlen(name) == strlen(next) && strncmp(name, next, stem) == 0 &&
           text_to_number(name + stem, INT32_MAX, &number) &&
           text_to_number(next + stem, INT32_MAX, &next_number) && next_number == number + 1;
}

/* As "n[01-40],gpu7", since one argument may have only 128 KiB. */
static void abbreviate(const struct strings *hosts, struct buffer *out)
{
    for (size_t first = 0, last; first < hosts->count; first = last + 1) {
        const char *name = hosts->items[first];
        size_t stem = strlen(name);
        while (stem > 0 && isdigit((unsigned char)name[stem - 1]))
            stem--;
        for (last = first; last + 1 < hosts->count; last++) {
            if (!follows(hosts->items[last], hosts->items[last + 1], stem))
                break;
        }
        buffer_printf(out, "%s%.*s", first ? "," : "", (int)stem, name);
        if (last > first)
            buffer_printf(out, "[%s-%s]", name + stem, hosts->items[last] + stem);
        else
            buffer_printf(out, "%s", name + stem);
    }
}

static char *default_program(enum launcher_kind kind)
{
    const char *lsf = getenv("LSF_BINDIR");
    const char *root = getenv("SGE_ROOT");
    const char *arc = getenv("ARC");
    char *path = NULL;
    if (kind == LAUNCHER_LSF && lsf)
        path = text_format("%s/blaunch", lsf);
    if (kind == LAUNCHER_GRID_ENGINE && root && arc)
        path = text_format("%s/bin/%s/qrsh", root, arc);
    if (path && access(path, X_OK) == 0)
        return path;
    free(path);
    return text_copy(launcher_command(kind));
}

static int add_target(struct strings *argv, const struct scheduler_launch *launch,
                      struct error *err)
{
    const char *host = launch->hosts->items[0];
    uint32_t line;
    if (launch->kind == LAUNCHER_SLURM) {
        struct buffer nodes = {0};
        abbreviate(launch->hosts, &nodes);
        add_srun_options(argv, launch, nodes.data);
        buffer_free(&nodes);
    } else if (launch->kind == LAUNCHER_PBSDSH) {
        if (!find_position(launch, host, &line))
            return error_set(err, "it is not in the PBS node file");
        strings_add(argv, "-n");
        strings_adopt(argv, text_format("%u", line));
        strings_add(argv, "--");
    } else {
        add_words(argv, launch->kind == LAUNCHER_LSF           ? "-n"
                        : launch->kind == LAUNCHER_GRID_ENGINE ? "-inherit -nostdin -V"
                                                               : "");
        strings_add(argv, host);
    }
    return 0;
}

static int add_proxy(struct strings *argv, const struct scheduler_launch *launch, struct error *err)
{
    bool has_shell = launch->kind == LAUNCHER_LSF || launch->kind == LAUNCHER_GRID_ENGINE;
    for (size_t i = 0; i < launch->proxy_argv->count; i++) {
        const char *word = launch->proxy_argv->items[i];
        struct buffer text = {0};
        if (!has_shell)
            buffer_append(&text, bytes_of(word));
        else if (launcher_quote(&text, word, err) < 0)
            return -1;
        strings_adopt(argv, buffer_take(&text));
    }
    return 0;
}

static void add_srun_environment(struct strings *env, const struct scheduler_launch *launch)
{
    for (char **entry = environ; *entry; entry++) {
        if (!is_srun_setting(*entry))
            strings_add(env, *entry);
    }
    /* As a variable, since Slurm before 23.11 refuses the option. */
    strings_add(env, "SLURM_EXTERNAL_LAUNCHER=1");
    uint32_t group;
    find_het_group(launch, &group);
    if (launch->allocation->slurm_job)
        slurm_gres_request(launch->allocation->slurm_job, group, env);
}

static void add_environment(struct strings *env, const struct scheduler_launch *launch)
{
    strings_adopt(env, text_format(STARTED_BY_VARIABLE "=%s", launcher_command(launch->kind)));
    if (launch->kind == LAUNCHER_SLURM) {
        add_srun_environment(env, launch);
        return;
    }
    char *node_file = launch->allocation->command_variable;
    for (char **entry = environ; *entry; entry++)
        strings_add(env, node_file && text_after(*entry, "PBS_NODEFILE=") ? node_file : *entry);
}

int scheduler_command_make(struct scheduler_command *command, const struct scheduler_launch *launch,
                           struct error *err)
{
    add_environment(&command->env, launch);
    strings_adopt(&command->argv,
                  launch->program ? text_copy(launch->program) : default_program(launch->kind));
    strings_add_all(&command->argv, launch->program_args);
    if (add_target(&command->argv, launch, err) < 0)
        return -1;
    return add_proxy(&command->argv, launch, err);
}

void scheduler_command_free(struct scheduler_command *command)
{
    strings_free(&command->argv);
    strings_free(&command->env);
}

bool scheduler_has_command(const char *name)
{
    struct error ignored;
    char *path = program_find_in_path(name, &ignored);
    free(path);
    return path;
}

enum launcher_kind scheduler_launcher(enum scheduler scheduler)
{
    switch (scheduler) {
    case SCHEDULER_SLURM:
        return LAUNCHER_SLURM;
    case SCHEDULER_PBS: /* Torque has only pbsdsh */
        return scheduler_has_command("pbs_tmrsh") ? LAUNCHER_PBS : LAUNCHER_PBSDSH;
    case SCHEDULER_LSF:
        return LAUNCHER_LSF;
    case SCHEDULER_GRID_ENGINE:
        return LAUNCHER_GRID_ENGINE;
    default:
        return LAUNCHER_SSH;
    }
}
