#include "hydra_proxy/ranks/crash_preload.h"

#include "hydra_proxy/preloaded/crash_record.h"
#include "hydra_proxy/ranks/preload.h"
#include "process/program.h"

/* A program's own options for AddressSanitizer would replace those that let it run behind us. */
void crash_preload_prepare(struct command *command, struct node *node)
{
    struct error ignored;
    if (node->crash_socket && !program_uses(command->program, "__asan_default_options") &&
        preload_add(&command->env, "LD_PRELOAD", ".", CRASH_MODULE, &node->scratch, &ignored) == 0)
        environment_set(&command->env, CRASH_SOCKET_VARIABLE, node->crash_socket);
}
