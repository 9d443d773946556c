/* Options of Open MPI and Intel MPI that are a small language of their own. */
#include "mpiexec/option_values.h"

#include "base/memory.h"
#include "base/text.h"
#include "mpiexec/request.h"
#include "mpiexec/words.h"

#include <stdlib.h>
#include <string.h>

/* "ssh -p 2222 : rsh" lists commands to try in turn, of which we take the first. */
static int set_agent(struct request *request, const char *value, struct error *err)
{
    struct strings words = {0};
    int result = words_split(value, &words, err);
    if (result == 0 && words.count > 0) {
        strings_add(&request->owned, words.items[0]);
        request->agent = request->owned.items[request->owned.count - 1];
        request->launcher =
            text_equal(basename(request->agent), "ssh") ? LAUNCHER_SSH : LAUNCHER_RSH;
    }
    for (size_t i = 1; i < words.count && !text_equal(words.items[i], ":"); i++)
        strings_add(&request->ssh_args, words.items[i]);
    strings_free(&words);
    return result;
}

int parse_mca(void *target, char *const *words, struct error *err)
{
    struct request *request = target;
    const char *key = words[0];
    if (!words[1] || !*key || strchr(key, '='))
        return error_set(err, "it takes a name and a value");
    strings_adopt(&request->all.env, text_format("OMPI_MCA_%s=%s", key, words[1]));
    int result = 0;
    if (text_equal(key, "plm_rsh_agent"))
        result = set_agent(request, words[1], err);
    else if (text_equal(key, "plm_rsh_args"))
        result = words_split(words[1], &request->ssh_args, err);
    else if (text_equal(key, "rmaps_base_oversubscribe"))
        request->no_oversubscribe = !text_is_true(words[1]);
    return result < 0 ? -1 : 2;
}

/* Takes over VALUE. */
static int set_binding(struct request *request, const char *name, char *value)
{
    strings_add(&request->binding, name);
    strings_adopt(&request->binding, value);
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
