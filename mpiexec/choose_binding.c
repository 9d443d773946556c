#include "mpiexec/choose_binding.h"

#include "base/text.h"
#include "topology/policy.h"

static void gather(const struct request *request, bool with_default_cpus, struct strings *settings)
{
    static const char *const about_cpus[] = {"bind-to", "cpu-bind", "map-by", "depth", NULL};
    for (size_t i = 0; i < request->binding.count; i += 2) {
        const char *name = request->binding.items[i];
        const char *value = request->binding.items[i + 1];
        bool is_default = i < request->default_binding_count;
        if (is_default && !with_default_cpus && text_is_among(name, about_cpus))
            continue;
        bool in_threads = request->count_threads && text_equal(name, "map-by");
        strings_add(settings, name);
        strings_adopt(settings, text_format("%s%s", value, in_threads ? ":HWTCPUS" : ""));
    }
}

static bool all_agree(const struct request *request)
{
    struct strings settings = {0};
    struct error ignored;
    gather(request, true, &settings);
    struct policy *policy = policy_parse(&settings, &ignored);
    bool agree = policy != NULL;
    policy_destroy(policy);
    strings_free(&settings);
    return agree;
}

/* Defaults combine with the command line, as HYDRA_BINDING does with -map-by. But where they
 * contradict it, as PALS_DEPTH would PE=2, they give way. */
void choose_binding(const struct request *request, struct strings *settings)
{
    bool line_is_silent = request->default_binding_count == request->binding.count;
    gather(request, line_is_silent || all_agree(request), settings);
}
