#include "hydra_proxy/node/environment.h"

#include "base/memory.h"
#include "base/text.h"
#include "bootstrap/scheduler_command.h"
#include "hydra_proxy/node/gpu_choice.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* In these lists, a '*' at either end stands for any text. */

/* An outer launcher's, which would lead a rank to the wrong server. */
static const char *const launcher_variables[] = {
    "PMI_*",
    "PMIX_*",
    "MPI_LOCALRANKID",
    "MPI_LOCALNRANKS",
    "OMPI_COMM_WORLD_*",
    "OMPI_UNIVERSE_SIZE",
    "HYDI_CONTROL_FD",
    STARTED_BY_VARIABLE,
    NULL,
};
static const char *const launcher_settings[] = {"PMIX_MCA_*", "PMIX_INSTALL_PREFIX", NULL};

/* These describe one node, and a scheduler sets them anew on each. They never travel. */
static const char *const step_variables[] = {
    "SLURMD_NODENAME",      "SLURM_NODEID",
    "SLURM_CPUS_ON_NODE",   "SLURM_GPUS_ON_NODE",
    "SLURM_STEP_GPUS",      "SLURM_STEP_RESV_PORTS",
    "SLURM_TOPOLOGY_ADDR*", "SLINGSHOT_VNIS",
    "SLINGSHOT_SVC_IDS",    "SLINGSHOT_DEVICES",
    "SLINGSHOT_TCS",        "PBS_NODENUM",
    "PBS_TASKNUM",          NULL,
};

/* These never travel either, but a scheduler's command copies them as they are. */
static const char *const session_variables[] = {
    "HOSTNAME",       "SSH_*", "KRB5CCNAME", "XDG_SESSION_*", "DBUS_SESSION_BUS_ADDRESS",
    "SLURM_JOB_GPUS", NULL,
};

/* The variables of both these lists travel to a node that has no value of its own. */
static const char *const gpu_variables[] = {"*_VISIBLE_DEVICES", "ZE_AFFINITY_MASK",
                                            "GPU_DEVICE_ORDINAL", NULL};
static const char *const desktop_variables[] = {"DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", NULL};

static const char *const identity_variables[] = {"HOME", "USER", "LOGNAME", "SHELL", NULL};

/* With the identity, what a rank keeps when it inherits nothing. */
static const char *const login_variables[] = {"PATH", "LANG", "TERM", "TMPDIR", NULL};

static struct bytes name_of(const char *entry)
{
    return (struct bytes){entry, strcspn(entry, "=")};
}

static bool matches(struct bytes name, const char *text)
{
    struct bytes pattern = bytes_of(text);
    size_t fixed = pattern.len - 1;
    if (text[0] == '*')
        return name.len >= fixed && memcmp(name.data + name.len - fixed, text + 1, fixed) == 0;
    if (text[fixed] == '*')
        return name.len >= fixed && memcmp(name.data, text, fixed) == 0;
    return bytes_equal(name, pattern);
}

static bool is_among(struct bytes name, const char *const *patterns)
{
    while (*patterns && !matches(name, *patterns))
        patterns++;
    return *patterns;
}

static bool is_from_launcher(struct bytes name)
{
    return is_among(name, launcher_variables) && !is_among(name, launcher_settings);
}

static bool describes_node(struct bytes name)
{
    return is_among(name, step_variables) || is_among(name, session_variables) ||
           is_among(name, gpu_variables) || is_among(name, desktop_variables);
}

/* Under srun the node's own describe a step of one proxy a node, and the job's are the true ones.
 */
static bool is_of_proxy_step(struct bytes name)
{
    return (matches(name, "SLURM_*") || matches(name, "SRUN_*")) && !describes_node(name);
}

static void adopt(struct environment *env, char *entry)
{
    const size_t *known = table_get(&env->positions, name_of(entry));
    if (known) {
        free(env->entries.items[*known]);
        env->entries.items[*known] = entry;
        return;
    }
    size_t *position = memory_zeroed(1, sizeof *position);
    *position = env->entries.count;
    table_put(&env->positions, name_of(entry), position);
    strings_adopt(&env->entries, entry);
}

void environment_set(struct environment *env, const char *name, const char *value)
{
    adopt(env, text_format("%s=%s", name, value));
}

void environment_set_default(struct environment *env, const char *name, const char *value)
{
    if (!environment_get(env, name))
        environment_set(env, name, value);
}

void environment_put(struct environment *env, const char *entry)
{
    adopt(env, text_copy(entry));
}

void environment_set_number(struct environment *env, const char *name, uint32_t value)
{
    adopt(env, text_format("%s=%u", name, value));
}

static const char *find_value(const struct environment *env, struct bytes name)
{
    const size_t *position = table_get(&env->positions, name);
    const char *equals = position ? strchr(env->entries.items[*position], '=') : NULL;
    return equals ? equals + 1 : NULL;
}

const char *environment_get(const struct environment *env, const char *name)
{
    return find_value(env, bytes_of(name));
}

/* The two environments that a rank's is made from. */
struct env_sources {
    char *const *node;
    char *const *job; /* mpiexec's */
    bool other_user;
    bool node_has_copy; /* a scheduler's command has brought mpiexec's from another machine */
    bool under_srun;
};

static bool is_from_job(const struct env_sources *from, const char *entry)
{
    return text_is_among(entry, (const char *const *)from->job);
}

static bool stays_on_node(const struct env_sources *from, const char *entry, bool inherits)
{
    struct bytes name = name_of(entry);
    if (is_among(name, session_variables))
        return !from->node_has_copy || !is_from_job(from, entry);
    if (inherits)
        return !is_from_launcher(name) && !is_of_proxy_step(name);
    return describes_node(name) || is_among(name, identity_variables) ||
           is_among(name, login_variables);
}

/* Whether mpiexec's ENTRY takes the place of OWN, the node's value, which may be NULL. */
static bool travels(const struct env_sources *from, const char *entry, const char *own,
                    bool inherits)
{
    struct bytes name = name_of(entry);
    const char *value = entry + name.len + (entry[name.len] == '=');
    if (is_among(name, gpu_variables))
        return gpu_choice_holds(value, own, from->job, from->under_srun);
    if (!inherits)
        return false;
    if (is_among(name, desktop_variables))
        return !own;
    /* A scheduler makes one for the job on each node. */
    if (matches(name, "TMPDIR") && scheduler_is_present(from->job))
        return !own && access(value, W_OK | X_OK) == 0;
    return !is_from_launcher(name) && !describes_node(name) &&
           !(from->other_user && is_among(name, identity_variables));
}

/* srun passes our environment on, so whatever differs was set for this node by a plugin or a
 * prolog. */
static void add_changes_of_step(struct environment *env, const struct env_sources *from)
{
    for (char *const *entry = from->node; *entry; entry++) {
        if (!is_among(name_of(*entry), gpu_variables) && stays_on_node(from, *entry, true) &&
            !is_from_job(from, *entry))
            environment_put(env, *entry);
    }
}

static struct env_sources find_sources(const struct job_spec *spec, char *const *node_env,
                                       bool other_user)
{
    static char *const none[] = {NULL};
    struct env_sources from = {.node = node_env,
                               .job = spec->env.items ? spec->env.items : none,
                               .other_user = other_user};
    const char *command = allocation_variable(node_env, STARTED_BY_VARIABLE);
    if (!command)
        return from;
    from.under_srun = text_equal(command, launcher_command(LAUNCHER_SLURM));
    /* Only srun is used to reach mpiexec's own machine too. */
    const char *here = allocation_variable(node_env, "SLURMD_NODENAME");
    const char *there = allocation_variable(from.job, "SLURMD_NODENAME");
    from.node_has_copy = !here || !there || !text_equal(here, there);
    return from;
}

void environment_compose(struct environment *env, const struct job_spec *spec,
                         const struct app *app, char *const *node_env, bool other_user)
{
    /* Or gfortran holds a rank's output back, and loses it in a crash. */
    environment_set(env, "GFORTRAN_UNBUFFERED_PRECONNECTED", "y");
    struct env_sources from = find_sources(spec, node_env, other_user);
    for (char *const *entry = from.node; *entry; entry++) {
        if (stays_on_node(&from, *entry, app->inherit_env))
            environment_put(env, *entry);
    }
    for (char *const *entry = from.job; *entry; entry++) {
        if (travels(&from, *entry, find_value(env, name_of(*entry)), app->inherit_env))
            environment_put(env, *entry);
    }
    if (from.under_srun && app->inherit_env)
        add_changes_of_step(env, &from);
    environment_set(env, "PWD", app->wdir);
    for (size_t i = 0; i < app->env.count; i++)
        environment_put(env, app->env.items[i]);
}

void environment_free(struct environment *env)
{
    strings_free(&env->entries);
    table_free(&env->positions, free);
}
