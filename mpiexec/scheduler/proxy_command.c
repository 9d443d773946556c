#include "mpiexec/scheduler/proxy_command.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

int proxy_command_open(struct proxy_command *maker, const struct scheduler_config *config,
                       struct error *err)
{
    *maker = (struct proxy_command){.config = config, .without_munge = config->config->no_munge};
    const char *path = config->proxy_path;
    char *directory = text_from_bytes((struct bytes){path, (size_t)(strrchr(path, '/') - path)});
    int result = job_secret_create(&maker->secret, directory, err);
    free(directory);
    return result;
}

/* Each command gets one of its own, since munge decodes a credential only once on a host. A munged
 * that has failed is not asked again, since libmunge can take seconds to give up on it. */
static char *make_credential(struct proxy_command *maker, const char *address)
{
    if (maker->without_munge)
        return NULL;
    char *credential =
        job_secret_credential(&maker->secret, address, maker->config->config->launch_timeout);
    maker->without_munge = !credential;
    return credential;
}

/* NULL: see ERR. */
static const char *path_of_secret(struct proxy_command *maker, struct error *err)
{
    if (!maker->file) {
        char *secret = job_secret_text(&maker->secret);
        maker->file = secret_file_create(maker->config->starter, secret, err);
        free(secret);
    }
    return maker->file ? secret_file_path(maker->file) : NULL;
}

static int command_for_proxy_args(const struct proxy_command *maker,
                                  const struct proxy_args *proxy_args, const struct strings *hosts,
                                  struct scheduler_command *command, struct error *err)
{
    const struct scheduler_config *config = maker->config;
    struct strings argv = {0};
    strings_add(&argv, config->proxy_path);
    proxy_args_write(proxy_args, &argv);
    struct scheduler_launch launch = {
        .kind = config->kind,
        .program = config->config->launcher_exec,
        .program_args = &config->config->launcher_args,
        .allocation = config->allocation,
        .hosts = hosts,
        .proxy_argv = &argv,
    };
    int result = scheduler_command_make(command, &launch, err);
    strings_free(&argv);
    if (!proxy_args->credential && !proxy_args->secret_file) {
        char *secret = job_secret_text(&maker->secret);
        strings_adopt(&command->env, text_format(PROXY_ARGS_SECRET_VARIABLE "=%s", secret));
        free(secret);
    }
    return result;
}

int proxy_command_make(struct proxy_command *maker, const char *address,
                       const struct strings *hosts, struct scheduler_command *command,
                       struct error *err)
{
    const struct job_config *config = maker->config->config;
    bool is_slurm = maker->config->kind == LAUNCHER_SLURM;
    char *credential = make_credential(maker, address);
    bool needs_file = !credential && !is_slurm;
    const char *path = needs_file ? path_of_secret(maker, err) : NULL;
    if (needs_file && !path)
        return error_prefix(err, "without munge, the job's secret needs a file in $HOME");

    char *seconds = text_format("%.0f", config->launch_timeout + 1);
    struct proxy_args proxy_args = {
        .address = address,
        .name = is_slurm ? NULL : hosts->items[0],
        .credential = credential,
        .secret_file = path,
        .interface = config->interface,
        .ports = config->ports,
        .seconds = seconds,
    };
    int result = command_for_proxy_args(maker, &proxy_args, hosts, command, err);
    free(seconds);
    free(credential);
    return result;
}

void proxy_command_remove_secret_file(struct proxy_command *maker)
{
    secret_file_destroy(maker->file);
    maker->file = NULL;
}
