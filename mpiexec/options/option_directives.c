/* Options whose values are lists of directives: --trace, and Open MPI 5's --display and
 * --runtime-options. */
#include "mpiexec/options/option_values.h"

#include "base/text.h"
#include "control/trace.h"
#include "mpiexec/options/job_config.h"

#include <stdlib.h>
#include <string.h>

/* VALUE is what follows '=', or "true". */
typedef int directive_handler(struct job_config *config, const char *name, char *value,
                              struct error *err);

/* Open MPI takes any beginning of a directive's name. */
static bool means(const char *name, const char *directive)
{
    return *name && strncasecmp(name, directive, strlen(name)) == 0;
}

static int refuse(const char *name, const char *known, struct error *err)
{
    return error_set(err, "we do not have Open MPI's '%s'; there are %s",
                     text_excerpt(bytes_of(name)).text, known);
}

static int display(struct job_config *config, const char *name, char *value UNUSED,
                   struct error *err)
{
    if (means(name, "allocation"))
        config->print_slots = true;
    else if (means(name, "bindings"))
        config->report_bindings = true;
    else if (means(name, "map-devel"))
        config->print_map = true;
    else
        return refuse(name, "allocation, bindings and map", err);
    return 0;
}

static int set_runtime_option(struct job_config *config, const char *name, char *value,
                              struct error *err)
{
    char *words[] = {value, NULL};
    if (means(name, "error-nonzero-status") || means(name, "abort-nonzero-status"))
        config->policy = text_is_true(value) ? END_ALWAYS : END_IF_NEEDED;
    else if (means(name, "donotlaunch"))
        config->dry_run = text_is_true(value);
    else if (means(name, "get-stack-traces"))
        config->all_stacks = text_is_true(value);
    else if (means(name, "timeout"))
        return parse_time_limit(&config->timeout, words, err);
    else if (means(name, "spawn-timeout"))
        return parse_some_seconds(&config->launch_timeout, words, err);
    else if (!means(name, "report-state-on-timeout") && !means(name, "fwd-environment"))
        return refuse(name,
                      "error-nonzero-status, donotlaunch, get-stack-traces, timeout, "
                      "spawn-timeout, report-state-on-timeout and fwd-environment",
                      err);
    return 0;
}

static int obey_all(struct job_config *config, const char *list, directive_handler *obey,
                    struct error *err)
{
    char *copy = text_copy(list);
    int result = 0;
    for (char *rest = copy; rest && result >= 0;) {
        char *value = strsep(&rest, ",");
        const char *name = strsep(&value, "=");
        result = obey(config, name, value ? value : "true", err);
    }
    free(copy);
    return result < 0 ? -1 : 1;
}

int parse_display(void *target, char *const *words, struct error *err)
{
    return obey_all(target, words[0], display, err);
}

int parse_runtime_options(void *target, char *const *words, struct error *err)
{
    return obey_all(target, words[0], set_runtime_option, err);
}

static int add_trace_topic(struct job_config *config, const char *name, char *value UNUSED,
                           struct error *err)
{
    uint32_t topics = text_equal(name, "all") ? TRACE_ALL : 0;
    for (enum trace_topic topic = 0; topic < TRACE_TOPIC_COUNT; topic++) {
        if (text_equal(name, trace_topic_names[topic]))
            topics = 1U << topic;
    }
    if (!topics)
        return error_set(err, "'%s' is not pmi, pmix, control, launch or all",
                         text_excerpt(bytes_of(name)).text);
    config->trace_topics |= topics;
    return 0;
}

int parse_trace(void *target, char *const *words, struct error *err)
{
    return obey_all(target, words[0], add_trace_topic, err);
}

int parse_debug(void *target, char *const *words UNUSED, struct error *err UNUSED)
{
    struct job_config *config = target;
    config->verbose = true;
    config->trace_topics = TRACE_ALL;
    return 0;
}
