#include "hydra_proxy/ranks/embedded_mpi.h"

#include "base/text.h"
#include "config.h"
#include "hydra_proxy/ranks/preload.h"
#include "pmi_wire/extensions.h"
#include "pmi_wire/rank_counters.h"
#include "process/program.h"
#include "simulator/protocol/sleep_hook.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The user's own come later, and so win. */
static void prepend(struct environment *env, const char *variable, const char *setting,
                    char separator)
{
    const char *own = environment_get(env, variable);
    char *list = own && *own ? text_format("%s%c%s", setting, separator, own) : text_copy(setting);
    environment_set(env, variable, list);
    free(list);
}

/* With an auditor, glibc sizes the static TLS before it loads the program's libraries. Those that
 * use it, such as jemalloc, then have to fit in the room that is left for dlopen. That room comes
 * out of every thread's stack, and two of gcc's sanitizers need far more than all others. */
static const char *room_for_static_tls(const char *program)
{
    struct buffer names = {0};
    program_read_names(program, &names);
    bool needs_much = names.len > 0 && (bytes_contain(buffer_bytes(&names), "libtsan.so") ||
                                        bytes_contain(buffer_bytes(&names), "liblsan.so"));
    buffer_free(&names);
    return needs_much ? "glibc.rtld.optional_static_tls=1048576"
                      : "glibc.rtld.optional_static_tls=8192";
}

int embedded_mpi_prepare(struct command *command, const struct job_spec *spec,
                         struct scratch *scratch, struct error *err)
{
    /* Our own library needs no wrappers to be profiled. */
    if (!spec->embedded_mpi && !(spec->profiled && HAVE_GLIBC))
        return 0;
    const char *module = spec->embedded_mpi ? AUDIT_MODULE : WRAPPING_MODULE;
    struct environment *env = &command->env;
    if (preload_add(env, "LD_AUDIT", LIB_FROM_LIBEXEC, module, scratch, err) < 0)
        return -1;
    prepend(env, "GLIBC_TUNABLES", room_for_static_tls(command->program), ':');
    /* When valgrind asks glibc to clean up, it frees an auditor's memory, which is not malloc's. */
    prepend(env, "VALGRIND_OPTS", "--run-libc-freeres=no", ' ');
    /* There, any auditor makes each lazily bound call pass through the loader, every time. */
    char libc[32] = "";
    confstr(_CS_GNU_LIBC_VERSION, libc, sizeof libc);
    if (strverscmp(libc, "glibc 2.35") < 0)
        environment_set_default(env, "LD_BIND_NOW", "1");
    return 0;
}

int embedded_mpi_prepare_simulation(struct command *command, struct scratch *scratch,
                                    struct error *err)
{
    /* AddressSanitizer would refuse to run behind a preloaded library. */
    prepend(&command->env, "ASAN_OPTIONS", "verify_asan_link_order=0", ':');
    return preload_add(&command->env, "LD_PRELOAD", LIB_FROM_LIBEXEC, SLEEP_MODULE, scratch, err);
}
