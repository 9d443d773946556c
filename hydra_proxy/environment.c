#include "hydra_proxy/environment.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* In these lists, a '*' at either end stands for any text. */

/* An outer launcher's, which would lead a rank to the wrong server. */
static const char *const launcher_variables[] = {
    "PMI_*",           "PMIX_*", "MPI_LOCALRANKID", "MPI_LOCALNRANKS", "OMPI_COMM_WORLD_*",
    "HYDI_CONTROL_FD", NULL,
};
static const char *const launcher_settings[] = {"PMIX_MCA_*", "PMIX_INSTALL_PREFIX", NULL};

/* True of one machine or one login, so they do not travel. */
static const char *const node_variables[] = {
    "*_VISIBLE_DEVICES",
    "ZE_AFFINITY_MASK",
    "GPU_DEVICE_ORDINAL",
    "HOSTNAME",
    "SSH_*",
    "KRB5CCNAME",
    "SLURMD_NODENAME",
    "SLURM_NODEID",
    "SLURM_CPUS_ON_NODE",
    "SLURM_GPUS_ON_NODE",
    "SLURM_TOPOLOGY_ADDR*",
    "PBS_NODENUM",
    "PBS_TASKNUM",
    NULL,
};
static const char *const identity_variables[] = {"HOME", "USER", "LOGNAME", "SHELL", NULL};

/* Under these schedulers TMPDIR is made for the job on each node. */
static const char *const scheduler_marks[] = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID",
                                              "PE_HOSTFILE", NULL};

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

/* Under srun the node's own describe a step of one proxy a node, and the job's are the true ones.
 */
static bool is_of_proxy_step(struct bytes name)
{
    return matches(name, "SLURM_*") && !is_among(name, node_variables);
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

const char *environment_get(const struct environment *env, const char *name)
{
    const size_t *position = table_get(&env->positions, bytes_of(name));
    const char *equals = position ? strchr(env->entries.items[*position], '=') : NULL;
    return equals ? equals + 1 : NULL;
}

static void add_node_variables(struct environment *env, char *const *node_env, bool all)
{
    for (; *node_env; node_env++) {
        struct bytes name = name_of(*node_env);
        if (all ? !is_from_launcher(name) && !is_of_proxy_step(name)
                : is_among(name, node_variables) || is_among(name, identity_variables) ||
                      is_among(name, login_variables))
            environment_put(env, *node_env);
    }
}

static void add_job_variables(struct environment *env, const struct strings *job_env,
                              bool other_user)
{
    bool in_allocation = false;
    for (size_t i = 0; i < job_env->count && !in_allocation; i++)
        in_allocation = is_among(name_of(job_env->items[i]), scheduler_marks);

    for (size_t i = 0; i < job_env->count; i++) {
        struct bytes name = name_of(job_env->items[i]);
        bool stays = is_from_launcher(name) || is_among(name, node_variables) ||
                     (other_user && is_among(name, identity_variables)) ||
                     (in_allocation && matches(name, "TMPDIR"));
        if (!stays)
            environment_put(env, job_env->items[i]);
    }
}

void environment_compose(struct environment *env, const struct job_spec *spec,
                         const struct app *app, char *const *node_env, bool other_user)
{
    /* Or gfortran holds a rank's output back, and loses it in a crash. */
    environment_set(env, "GFORTRAN_UNBUFFERED_PRECONNECTED", "y");
    add_node_variables(env, node_env, app->inherit_env);
    if (app->inherit_env)
        add_job_variables(env, &spec->env, other_user);
    environment_set(env, "PWD", app->wdir);
    for (size_t i = 0; i < app->env.count; i++)
        environment_put(env, app->env.items[i]);
}

void environment_free(struct environment *env)
{
    strings_free(&env->entries);
    table_free(&env->positions, free);
}
