#include "hydra_proxy/node/module.h"

#include "base/text.h"
#include "hydra_proxy/node/environment.h"
#include "process/library.h"
#include "process/program.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A remote proxy has only a bare login's environment. */
static void take_settings(const struct node *node, const struct job_spec *spec, const char *prefix)
{
    struct environment env = {0};
    environment_compose(&env, spec, &spec->apps[0], environ, node->other_user);
    for (size_t i = 0; i < env.entries.count; i++) {
        char *entry = env.entries.items[i];
        char *equals = strchr(entry, '=');
        if (equals && text_after(entry, prefix)) {
            *equals = '\0';
            setenv(entry, equals + 1, 1);
        }
    }
    environment_free(&env);
}

const void *module_load(struct node *node, const struct job_spec *spec,
                        const struct module_request *request, struct error *err)
{
    char *directory = program_own_directory(err);
    if (!directory)
        return NULL;
    take_settings(node, spec, request->prefix);
    starter_seal(&node->starter);
    const void *table = NULL;
    if (request->library && !dlopen(request->library, RTLD_NOW | RTLD_GLOBAL))
        error_set(err, "%s", dlerror());
    else
        table = library_open_module(directory, request->name, err);
    free(directory);
    return table;
}
