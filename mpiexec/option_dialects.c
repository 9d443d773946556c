/* Options of Open MPI and Intel MPI that are a small language of their own. */
#include "mpiexec/option_values.h"

#include "base/memory.h"
#include "base/text.h"
#include "mpiexec/request.h"
#include "mpiexec/words.h"

#include <stdlib.h>
#include <string.h>

enum {
    CPU_MAX = 8191
};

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
        strings_add(&request->agent_args, words.items[i]);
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
        result = parse_agent_args(&request->agent_args, words + 1, err);
    else if (text_equal(key, "rmaps_base_oversubscribe"))
        request->no_oversubscribe = !text_is_true(words[1]);
    return result < 0 ? -1 : 2;
}

static int set(struct request *request, const char *name, const char *value)
{
    strings_add(&request->binding, name);
    strings_add(&request->binding, value);
    return 0;
}

struct synonym {
    const char *intel;
    const char *ours;
};

static bool bind_to_synonym(struct request *request, const char *word,
                            const struct synonym *synonyms)
{
    for (; synonyms->intel; synonyms++) {
        if (strcasecmp(word, synonyms->intel) == 0)
            return set(request, "bind-to", synonyms->ours) == 0;
    }
    return false;
}

/* "[55,aa]": a mask for each rank. */
static int pin_to_masks(struct request *request, const char *value)
{
    struct buffer masks = {0};
    for (struct bytes rest = {value + 1, strcspn(value + 1, "]")}; rest.len > 0;) {
        struct bytes mask = bytes_split(&rest, ',');
        bool has_prefix = mask.len > 1 && (mask.data[1] == 'x' || mask.data[1] == 'X');
        buffer_printf(&masks, "%s%s%.*s", masks.len ? "," : "mask:", has_prefix ? "" : "0x",
                      (int)mask.len, mask.data);
    }
    set(request, "cpu-bind", buffer_text(&masks));
    buffer_free(&masks);
    return 0;
}

/* A size may have a layout after a colon, of which we have only the compact one. */
static int pin_domain(struct request *request, char *value)
{
    static const struct synonym domains[] = {
        {"core", "core"},      {"socket", "socket"}, {"numa", "numa"},      {"node", "none"},
        {"auto", "none"},      {"cache", "l3cache"}, {"cache1", "l1cache"}, {"cache2", "l2cache"},
        {"cache3", "l3cache"}, {NULL, NULL},
    };
    if (value[0] == '[')
        return pin_to_masks(request, value);
    const char *size = strsep(&value, ":");
    if (bind_to_synonym(request, size, domains))
        return 0;
    if (strcasecmp(size, "omp") == 0)
        size = getenv("OMP_NUM_THREADS");
    if (!size)
        return set(request, "bind-to", "none");
    uint32_t threads;
    if (!text_to_number(size, CPU_MAX, &threads))
        return -1;
    char *object = text_format("hwthread:%u", threads);
    set(request, "bind-to", object);
    free(object);
    return 0;
}

/* "0,2,4-7": one CPU for each rank. */
static int pin_to_list(struct request *request, const char *value)
{
    static const struct synonym lists[] = {
        {"all", "hwthread"}, {"allcores", "core"}, {"allsocks", "socket"},
        {"bunch", "core"},   {NULL, NULL},
    };
    if (bind_to_synonym(request, value, lists))
        return 0;
    struct buffer list = {0};
    buffer_printf(&list, "list");
    bool valid = true;
    uint32_t count = 0;
    for (struct bytes rest = bytes_of(value); rest.len > 0 && valid;) {
        uint32_t first = 0;
        uint32_t last = 0;
        valid = bytes_to_range(bytes_split(&rest, ','), CPU_MAX, &first, &last) && count <= CPU_MAX;
        for (; valid && first <= last; count++)
            buffer_printf(&list, ":%u", first++);
    }
    set(request, "cpu-bind", list.data);
    buffer_free(&list);
    return valid ? 0 : -1;
}

static int pin(struct request *request, char *setting)
{
    const char *key = strsep(&setting, "=");
    if (!setting)
        return *key ? -1 : 0;
    if (strcasecmp(key, "pin") == 0)
        return text_is_true(setting) ? 0 : set(request, "bind-to", "none");
    if (strcasecmp(key, "domain") == 0)
        return pin_domain(request, setting);
    return strcasecmp(key, "map") == 0 ? pin_to_list(request, setting) : -1;
}

/* Hydra's name for -bind-to, or Intel MPI's "key=value;key=value". */
int parse_binding(void *target, char *const *words, struct error *err)
{
    if (!strchr(words[0], '='))
        return set(target, "bind-to", words[0]) + 1;
    char *settings = text_copy(words[0]);
    int result = 0;
    for (char *rest = settings; rest && result == 0;)
        result = pin(target, strsep(&rest, ";"));
    free(settings);
    if (result == 0)
        return 1;
    error_set(err, "we do not have Intel MPI's '%s'", text_excerpt(bytes_of(words[0])).text);
    return error_advise(err, "use -bind-to and -map-by");
}
