#include "mpiexec/options/mca_hosts.h"

#include "base/memory.h"
#include "base/text.h"
#include "bootstrap/allocation/allocation.h"
#include "mpiexec/options/shell_words.h"

#include <string.h>
#include <unistd.h>

/* Open MPI's components for each scheduler. It starts Grid Engine's jobs as it does ssh's. */
static const char *const components[] = {
    [SCHEDULER_SLURM] = "slurm",
    [SCHEDULER_PBS] = "tm, pbs",
    [SCHEDULER_LSF] = "lsf",
    [SCHEDULER_GRID_ENGINE] = "gridengine, rsh, ssh",
};

/* LIST is "a,b" for these components alone, or "^a,b" for all others. */
static bool selects(const char *list, const char *names)
{
    bool excludes = list[0] == '^';
    for (struct bytes rest = bytes_of(list + excludes); rest.len > 0;) {
        if (options_spell(names, bytes_split(&rest, ',')))
            return !excludes;
    }
    return excludes;
}

static bool leaves_out_our_scheduler(const char *list)
{
    enum scheduler scheduler = allocation_detect(environ);
    const char *names = scheduler < COUNT_OF(components) ? components[scheduler] : NULL;
    return names && !selects(list, names);
}

static bool is_in_allocation(const struct job_config *config)
{
    bool is_disregarded = config->scheduler && text_equal(config->scheduler, "none");
    return !is_disregarded && allocation_detect(environ) != SCHEDULER_NONE;
}

int mca_default_hostfile(struct parser *parser, const struct mca_setting *setting,
                         struct error *err UNUSED)
{
    struct job_config *config = parser->config;
    if (setting->origin == MCA_FROM_COMMAND_LINE || !is_in_allocation(config))
        config->default_host_file = job_config_keep(config, setting->value);
    return 0;
}

int mca_default_hosts(struct parser *parser, const struct mca_setting *setting,
                      struct error *err UNUSED)
{
    struct job_config *config = parser->config;
    if (setting->origin == MCA_FROM_COMMAND_LINE || !is_in_allocation(config))
        config->default_hosts = job_config_keep(config, setting->value);
    return 0;
}

int mca_choose_allocation(struct parser *parser, const struct mca_setting *setting,
                          struct error *err UNUSED)
{
    if (leaves_out_our_scheduler(setting->value))
        parser->config->scheduler = "none";
    return 0;
}

int mca_require_allocation(struct parser *parser UNUSED, const struct mca_setting *setting,
                           struct error *err)
{
    if (text_is_true(setting->value) && allocation_detect(environ) == SCHEDULER_NONE)
        return error_set(err, "jobs may run only in a scheduler's allocation, and there is none");
    return 0;
}

/* Options choose among these three, so naming one of them changes nothing. */
int mca_choose_mapper(struct parser *parser UNUSED, const struct mca_setting *setting,
                      struct error *err)
{
    if (selects(setting->value, "round_robin, ppr, rank_file"))
        return 0;
    return error_set(err, "we do not have the mapper '%s'; use -map-by, or a rank file",
                     text_excerpt(bytes_of(setting->value)).text);
}

int mca_disable_qrsh(struct parser *parser, const struct mca_setting *setting,
                     struct error *err UNUSED)
{
    if (text_is_true(setting->value) && allocation_detect(environ) == SCHEDULER_GRID_ENGINE)
        parser->config->launcher = LAUNCHER_SSH;
    return 0;
}

int mca_srun_args(struct parser *parser, const struct mca_setting *setting,
                  struct error *err UNUSED)
{
    parser->config->srun_args = job_config_keep(parser->config, setting->value);
    return 0;
}

int mca_choose_launcher(struct parser *parser, const struct mca_setting *setting,
                        struct error *err UNUSED)
{
    if (leaves_out_our_scheduler(setting->value))
        parser->config->launcher = LAUNCHER_SSH;
    return 0;
}

/* "ssh -p 2222 : rsh" lists commands to try in turn, of which we take the first. */
int mca_remote_shell(struct parser *parser, const struct mca_setting *setting, struct error *err)
{
    struct job_config *config = parser->config;
    struct strings words = {0};
    int result = shell_words_split(setting->value, &words, err);
    for (size_t i = 0; i < words.count && !text_equal(words.items[i], ":"); i++)
        strings_add(&config->remote_shell, words.items[i]);
    strings_free(&words);
    if (setting->origin == MCA_FROM_COMMAND_LINE) {
        config->launcher = LAUNCHER_SSH;
        config->launcher_exec = NULL;
    }
    return result;
}

int mca_remote_shell_args(struct parser *parser, const struct mca_setting *setting,
                          struct error *err)
{
    return shell_words_split(setting->value, &parser->config->ssh_args, err);
}

int mca_no_tree(struct parser *parser, const struct mca_setting *setting, struct error *err UNUSED)
{
    if (text_is_true(setting->value))
        parser->config->fanout = NODES_MAX;
    return 0;
}

/* Of a list of ports and ranges, the first will do. */
int mca_ports(struct parser *parser, const struct mca_setting *setting, struct error *err)
{
    int len = (int)strcspn(setting->value, ",");
    bool is_range = memchr(setting->value, '-', (size_t)len);
    char *range = is_range ? text_format("%.*s", len, setting->value)
                           : text_format("%.*s-%.*s", len, setting->value, len, setting->value);
    strings_adopt(&parser->config->owned, range);
    return parse_ports(&parser->config->ports, (char *[]){range, NULL}, err);
}

static bool uses_remote_shell(const struct job_config *config)
{
    if (config->launcher != LAUNCHER_KIND_COUNT)
        return config->launcher == LAUNCHER_SSH || config->launcher == LAUNCHER_RSH;
    return !is_in_allocation(config);
}

static void settle_remote_shell(struct job_config *config)
{
    const struct strings *shell = &config->remote_shell;
    if (shell->count == 0 || config->launcher_exec || !uses_remote_shell(config))
        return;
    config->launcher_exec = shell->items[0];
    config->launcher =
        text_equal(text_basename(config->launcher_exec), "ssh") ? LAUNCHER_SSH : LAUNCHER_RSH;
    strings_prepend_all(&config->ssh_args, &(struct strings){shell->items + 1, shell->count - 1});
}

static bool uses_srun(const struct job_config *config)
{
    if (config->launcher != LAUNCHER_KIND_COUNT)
        return config->launcher == LAUNCHER_SLURM;
    return is_in_allocation(config) && allocation_detect(environ) == SCHEDULER_SLURM;
}

int mca_settle_launcher(struct job_config *config, struct error *err)
{
    settle_remote_shell(config);
    if (!config->srun_args || config->launcher_args.count > 0 || !uses_srun(config))
        return 0;
    if (parse_launcher_args(&config->launcher_args, (char *[]){config->srun_args, NULL}, err) < 0)
        return error_prefix(err, "plm_slurm_args");
    return 0;
}
