#include "hydra_proxy/ranks/crash_preload.h"

#include "base/text.h"
#include "hydra_proxy/preloaded/crash_record.h"
#include "hydra_proxy/ranks/preload.h"
#include "process/program.h"

/* As a shared library, AddressSanitizer runs behind our module only with the module's default
 * options, which a program's own would replace. */
static bool would_refuse(const char *program)
{
    if (!program_uses(program, "__asan_default_options"))
        return false;
    struct buffer names = {0};
    program_read_names(program, &names);
    bool is_shared = bytes_contain(buffer_bytes(&names), "libasan.so") ||
                     bytes_contain(buffer_bytes(&names), "libclang_rt.asan");
    buffer_free(&names);
    return is_shared;
}

void crash_preload_prepare(struct command *command, struct node *node)
{
    struct error ignored;
    if (!node->crash_socket || program_has_other_word_size(command->program) ||
        would_refuse(command->program))
        return;
    if (preload_add(&command->env, "LD_PRELOAD", ".", CRASH_MODULE, &node->scratch, &ignored) == 0)
        environment_set(&command->env, CRASH_SOCKET_VARIABLE, node->crash_socket);
}
