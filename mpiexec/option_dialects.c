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

static void set(struct request *request, const char *name, const char *value)
{
    strings_add(&request->binding, name);
    strings_add(&request->binding, value);
}

struct synonym {
    const char *intel;
    const char *ours;
};

static bool bind_to_synonym(struct request *request, const char *word,
                            const struct synonym *synonyms)
{
    for (; synonyms->intel; synonyms++) {
        if (strcasecmp(word, synonyms->intel) == 0) {
            set(request, "bind-to", synonyms->ours);
            return true;
        }
    }
    return false;
}

/* Each pin_ function returns whether we have what VALUE asks for. */

/* "[55,aa]": a mask for each rank. */
static bool pin_to_masks(struct request *request, const char *value)
{
    size_t len = strcspn(value, "]");
    if (!text_equal(value + len, "]"))
        return false;
    struct buffer masks = {0};
    for (struct bytes rest = {value + 1, len - 1}; rest.len > 0;) {
        struct bytes mask = bytes_split(&rest, ',');
        bool has_prefix = mask.len > 1 && (mask.data[1] == 'x' || mask.data[1] == 'X');
        buffer_printf(&masks, "%s%s%.*s", masks.len ? "," : "mask:", has_prefix ? "" : "0x",
                      (int)mask.len, mask.data);
    }
    set(request, "cpu-bind", buffer_text(&masks));
    buffer_free(&masks);
    return true;
}

/* The compact layout takes threads that share a core; "platform" follows the kernel's numbers. */
static bool pin_to_threads(struct request *request, struct bytes size, const char *layout)
{
    bool is_compact = !layout || strcasecmp(layout, "compact") == 0;
    uint32_t threads;
    if (!bytes_to_number(size, CPU_MAX, &threads) ||
        (!is_compact && strcasecmp(layout, "platform") != 0))
        return false;
    char *value = text_format("%s%u", is_compact ? "hwthread:" : "", threads);
    set(request, is_compact ? "bind-to" : "depth", value);
    free(value);
    return true;
}

static bool pin_domain(struct request *request, char *value)
{
    static const struct synonym domains[] = {
        {"core", "core"},      {"socket", "socket"}, {"numa", "numa"},      {"node", "none"},
        {"auto", "none"},      {"cache", "l3cache"}, {"cache1", "l1cache"}, {"cache2", "l2cache"},
        {"cache3", "l3cache"}, {NULL, NULL},
    };
    if (value[0] == '[')
        return pin_to_masks(request, value);
    const char *size = strsep(&value, ":");
    if (strcasecmp(size, "omp") != 0)
        return bind_to_synonym(request, size, domains) ||
               pin_to_threads(request, bytes_of(size), value);
    /* It may list a count for each level of nesting. Without it, a domain is the node. */
    const char *threads = getenv("OMP_NUM_THREADS");
    if (threads && *threads)
        return pin_to_threads(request, (struct bytes){threads, strcspn(threads, ",")}, value);
    set(request, "bind-to", "none");
    return true;
}

/* "0,2,4-7": one CPU for each rank. */
static bool pin_to_list(struct request *request, const char *value)
{
    static const struct synonym lists[] = {
        {"all", "hwthread"}, {"allcores", "core"}, {"allsocks", "socket"},
        {"bunch", "core"},   {NULL, NULL},
    };
    if (bind_to_synonym(request, value, lists))
        return true;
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
    return valid;
}

static bool pin_as_told(struct request *request, char *settings)
{
    bool is_on = true;
    bool valid = true;
    while (settings && valid) {
        char *value = strsep(&settings, ";");
        const char *key = strsep(&value, "=");
        if (!value)
            valid = !*key;
        else if (strcasecmp(key, "pin") == 0)
            is_on = text_is_true(value);
        else if (strcasecmp(key, "domain") == 0)
            valid = pin_domain(request, value);
        else
            valid = strcasecmp(key, "map") == 0 && pin_to_list(request, value);
    }
    if (!is_on)
        set(request, "bind-to", "none");
    return valid;
}

/* Hydra's name for -bind-to, or Intel MPI's "key=value;key=value". */
int parse_binding(void *target, char *const *words, struct error *err)
{
    if (!strchr(words[0], '=')) {
        set(target, "bind-to", words[0]);
        return 1;
    }
    char *settings = text_copy(words[0]);
    bool valid = pin_as_told(target, settings);
    free(settings);
    if (valid)
        return 1;
    error_set(err, "we do not have Intel MPI's '%s'", text_excerpt(bytes_of(words[0])).text);
    return error_advise(err, "use -bind-to and -map-by");
}
