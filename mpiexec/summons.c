#include "mpiexec/summons.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

int summons_open(struct summons *summons, const struct scheduler_config *config, struct error *err)
{
    *summons = (struct summons){.config = config, .without_munge = config->request->no_munge};
    const char *path = config->proxy_path;
    char *directory = text_from_bytes((struct bytes){path, (size_t)(strrchr(path, '/') - path)});
    int result = trust_create(&summons->trust, directory, err);
    free(directory);
    return result;
}

/* Each command gets one of its own, since munge decodes a credential only once on a host. A munged
 * that has failed is not asked again, since libmunge can take seconds to give up on it. */
static char *make_credential(struct summons *summons, const char *address)
{
    if (summons->without_munge)
        return NULL;
    char *credential =
        trust_credential(&summons->trust, address, summons->config->request->launch_timeout);
    summons->without_munge = !credential;
    return credential;
}

/* NULL: see ERR. */
static const char *path_of_secret(struct summons *summons, struct error *err)
{
    if (!summons->file) {
        char *secret = trust_secret_text(&summons->trust);
        summons->file = secret_file_create(summons->config->starter, secret, err);
        free(secret);
    }
    return summons->file ? secret_file_path(summons->file) : NULL;
}

static int command_for_ticket(const struct summons *summons, const struct ticket *ticket,
                              const struct strings *hosts, struct scheduler_command *command,
                              struct error *err)
{
    const struct scheduler_config *config = summons->config;
    struct strings argv = {0};
    strings_add(&argv, config->proxy_path);
    ticket_write(ticket, &argv);
    struct scheduler_launch launch = {
        .kind = config->kind,
        .agent = config->request->agent,
        .agent_args = &config->request->agent_args,
        .allocation = config->allocation,
        .hosts = hosts,
        .proxy_argv = &argv,
    };
    int result = scheduler_command_make(command, &launch, err);
    strings_free(&argv);
    if (!ticket->credential && !ticket->secret_file) {
        char *secret = trust_secret_text(&summons->trust);
        strings_adopt(&command->env, text_format(TICKET_SECRET_VARIABLE "=%s", secret));
        free(secret);
    }
    return result;
}

int summons_make_command(struct summons *summons, const char *address, const struct strings *hosts,
                         struct scheduler_command *command, struct error *err)
{
    const struct request *request = summons->config->request;
    bool is_slurm = summons->config->kind == LAUNCHER_SLURM;
    char *credential = make_credential(summons, address);
    bool needs_file = !credential && !is_slurm;
    const char *path = needs_file ? path_of_secret(summons, err) : NULL;
    if (needs_file && !path)
        return error_prefix(err, "without munge, the job's secret needs a file in $HOME");

    char *seconds = text_format("%.0f", request->launch_timeout + 1);
    struct ticket ticket = {
        .address = address,
        .name = is_slurm ? NULL : hosts->items[0],
        .credential = credential,
        .secret_file = path,
        .interface = request->interface,
        .ports = request->ports,
        .seconds = seconds,
    };
    int result = command_for_ticket(summons, &ticket, hosts, command, err);
    free(seconds);
    free(credential);
    return result;
}

void summons_withdraw(struct summons *summons)
{
    secret_file_destroy(summons->file);
    summons->file = NULL;
}
