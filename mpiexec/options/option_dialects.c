/* Options of Open MPI and Intel MPI that stand for a binding setting. */
#include "mpiexec/options/option_values.h"

#include "base/text.h"
#include "mpiexec/options/job_config.h"

#include <string.h>

/* Takes over VALUE. */
static int set_binding(struct job_config *config, const char *name, char *value)
{
    strings_add(&config->binding, name);
    strings_adopt(&config->binding, value);
    return 1;
}

/* Hydra's name for -bind-to, or Intel MPI's "key=value;key=value". */
int parse_binding(void *target, char *const *words, struct error *err UNUSED)
{
    return set_binding(target, strchr(words[0], '=') ? "binding" : "bind-to", text_copy(words[0]));
}

int parse_per_socket(void *target, char *const *words, struct error *err UNUSED)
{
    return set_binding(target, "map-by", text_format("ppr:%s:socket", words[0]));
}

int parse_per_object(void *target, char *const *words, struct error *err UNUSED)
{
    return set_binding(target, "map-by", text_format("ppr:%s", words[0]));
}
