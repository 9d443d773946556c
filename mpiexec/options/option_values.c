#include "mpiexec/options/option_values.h"

#include "base/socket.h"
#include "base/text.h"
#include "config.h"
#include "mpiexec/options/duration.h"
#include "mpiexec/options/job_config.h"
#include "mpiexec/options/number_lists.h"
#include "mpiexec/options/pattern.h"
#include "mpiexec/options/shell_words.h"
#include "process/limits.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    PSET_NAME_MAX = 255
};

int parse_text(void *target, char *const *words, struct error *err)
{
    if (!*words[0])
        return error_set(err, "the value is empty");
    *(const char **)target = words[0];
    return 1;
}

int parse_listed(void *target, char *const *words, struct error *err UNUSED)
{
    strings_add(target, words[0]);
    return 1;
}

int parse_comma_list(void *target, char *const *words, struct error *err UNUSED)
{
    for (struct bytes rest = bytes_of(words[0]); rest.len > 0;)
        strings_adopt(target, text_from_bytes(bytes_split(&rest, ',')));
    return 1;
}

/* Queries separate names with commas, and "mpi://" is the MPI standard's. */
int parse_pset(void *target, char *const *words, struct error *err)
{
    if (!*words[0] || strchr(words[0], ',') || strlen(words[0]) > PSET_NAME_MAX ||
        text_after(words[0], "mpi://"))
        return error_set(err, "a name has 1 to %d characters, no comma, and no mpi:// in front",
                         PSET_NAME_MAX);
    return parse_listed(target, words, err);
}

static int parse_number(const char *word, uint32_t least, uint32_t most, uint32_t *number,
                        struct error *err)
{
    if (!text_to_number(word, most, number) || *number < least)
        return error_set(err, "'%s' is not a whole number from %u to %u",
                         text_excerpt(bytes_of(word)).text, least, most);
    return 1;
}

int parse_ranks(void *target, char *const *words, struct error *err)
{
    return parse_number(words[0], 0, RANKS_MAX, target, err);
}

/* "cores" and "threads", or Intel MPI's words for them, leave it to each node's hardware. */
int parse_ranks_per_node(void *target, char *const *words, struct error *err)
{
    struct job_config *config = target;
    bool cores = strcasecmp(words[0], "cores") == 0 || strcasecmp(words[0], "allcores") == 0;
    bool threads = strcasecmp(words[0], "threads") == 0 || strcasecmp(words[0], "all") == 0;
    config->slot_object = cores ? "core" : threads ? "hwthread" : NULL;
    config->ranks_per_node = 0;
    config->has_ppn_option = true;
    if (config->slot_object)
        return 1;
    return parse_number(words[0], 1, NODE_RANKS_MAX, &config->ranks_per_node, err);
}

int parse_node_count(void *target, char *const *words, struct error *err)
{
    return parse_number(words[0], 1, NODES_MAX, target, err);
}

/* Intel MPI writes no tree as 0, and its own choice as -1. */
int parse_branch_count(void *target, char *const *words, struct error *err)
{
    if (text_equal(words[0], "0"))
        *(uint32_t *)target = NODES_MAX;
    else if (!text_equal(words[0], "-1"))
        return parse_node_count(target, words, err);
    return 1;
}

int parse_machine_file(void *target, char *const *words, struct error *err)
{
    struct job_config *config = target;
    config->is_machine_file = true;
    return parse_text(&config->host_file, words, err);
}

int parse_platform(void *target, char *const *words, struct error *err)
{
    struct job_config *config = target;
    config->embedded_mpi = HAVE_GLIBC;
    return parse_text(&config->platform, words, err);
}

int parse_scale(void *target, char *const *words, struct error *err)
{
    const double most = 1e6;
    char *end;
    double scale = *(double *)target = strtod(words[0], &end);
    if (end > words[0] && !*end && scale >= 0 && scale <= most)
        return 1;
    return error_set(err, "'%s' is not a number from 0 to %.0f",
                     text_excerpt(bytes_of(words[0])).text, most);
}

int parse_seconds(void *target, char *const *words, struct error *err)
{
    if (duration_parse(words[0], target))
        return 1;
    return error_set(err, "'%s' is not a number of seconds, or a time like 5m or 00:10:00",
                     text_excerpt(bytes_of(words[0])).text);
}

int parse_some_seconds(void *target, char *const *words, struct error *err)
{
    if (parse_seconds(target, words, err) < 0)
        return -1;
    return *(double *)target > 0 ? 1 : error_set(err, "the time must be above 0");
}

/* Intel MPI writes its default as -1. */
int parse_launch_timeout(void *target, char *const *words, struct error *err)
{
    return text_equal(words[0], "-1") ? 1 : parse_some_seconds(target, words, err);
}

int parse_launcher(void *target, char *const *words, struct error *err)
{
    return launcher_kind_parse(words[0], target, err) < 0 ? -1 : 1;
}

/* NAME=VALUE, or NAME VALUE. */
int parse_variable(void *target, char *const *words, struct error *err)
{
    if (words[0][0] == '\0' || words[0][0] == '=')
        return error_set(err, "the variable has no name");
    if (strchr(words[0], '=')) {
        strings_add(target, words[0]);
        return 1;
    }
    if (!words[1])
        return error_set(err, "%s has no value", text_excerpt(bytes_of(words[0])).text);
    strings_adopt(target, text_format("%s=%s", words[0], words[1]));
    return 2;
}

static void copy_variable(struct strings *env, const char *name)
{
    const char *value = getenv(name);
    if (value)
        strings_adopt(env, text_format("%s=%s", name, value));
}

static void copy_variables_starting(struct strings *env, struct bytes start)
{
    for (char **entry = environ; *entry; entry++) {
        if (strncmp(*entry, start.data, start.len) == 0 && strchr(*entry + start.len, '='))
            strings_add(env, *entry);
    }
}

/* NAME=VALUE, the NAME of one of ours, or the START* of several. */
int parse_export(void *target, char *const *words, struct error *err)
{
    if (!words[0][0] || strchr(words[0], '='))
        return parse_variable(target, words, err);
    size_t len = strlen(words[0]);
    if (words[0][len - 1] == '*')
        copy_variables_starting(target, (struct bytes){words[0], len - 1});
    else
        copy_variable(target, words[0]);
    return 1;
}

static int parse_parameter(struct strings *env, const char *project, char *const *words,
                           struct error *err)
{
    if (!words[1] || !*words[0] || strchr(words[0], '='))
        return error_set(err, "it takes a name and a value");
    strings_adopt(env, text_format("%s_MCA_%s=%s", project, words[0], words[1]));
    return 2;
}

int parse_mca(void *target, char *const *words, struct error *err)
{
    return parse_parameter(target, "OMPI", words, err);
}

int parse_prte_mca(void *target, char *const *words, struct error *err)
{
    return parse_parameter(target, "PRTE", words, err);
}

int parse_pmix_mca(void *target, char *const *words, struct error *err)
{
    return parse_parameter(target, "PMIX", words, err);
}

int parse_variable_list(void *target, char *const *words, struct error *err UNUSED)
{
    struct command_segment *segment = target;
    segment->inheritance = INHERIT_NONE;
    for (struct bytes rest = bytes_of(words[0]); rest.len > 0;) {
        char *name = text_from_bytes(bytes_split(&rest, ','));
        copy_variable(&segment->listed, name);
        free(name);
    }
    return 1;
}

int parse_singleton(void *target, char *const *words, struct error *err)
{
    struct singleton *singleton = target;
    if (!words[1] || !words[2] || !words[3])
        return error_set(err, "it takes four values");
    if (parse_number(words[0], 1, UINT16_MAX, &singleton->port, err) < 0 ||
        parse_number(words[3], 0, INT_MAX, &singleton->pid, err) < 0)
        return -1;
    return 4;
}

int parse_ignored(void *target UNUSED, char *const *words UNUSED, struct error *err UNUSED)
{
    return 1;
}

/* Hydra writes no limit as -1. */
int parse_time_limit(void *target, char *const *words, struct error *err)
{
    return parse_seconds(target, text_equal(words[0], "-1") ? (char *[]){"0"} : words, err);
}

int parse_pattern(void *target, char *const *words, struct error *err)
{
    return pattern_check(words[0], err) < 0 ? -1 : parse_text(target, words, err);
}

int parse_rank_list(void *target, char *const *words, struct error *err)
{
    struct idset ranges = {0};
    int result = number_lists_ranks(words[0], &ranges, err);
    idset_free(&ranges);
    return result < 0 ? -1 : parse_text(target, words, err);
}

int parse_profile(void *target, char *const *words, struct error *err)
{
    const char *suffix = words[0] ? strrchr(words[0], '.') : NULL;
    if (words[0] &&
        (!suffix || (strcasecmp(suffix, ".html") != 0 && strcasecmp(suffix, ".htm") != 0))) {
        error_set(err, "'%s' does not end in .html", text_excerpt(bytes_of(words[0])).text);
        return error_advise(err, "for JSON, give --profile and --report FILE");
    }
    *(const char **)target = words[0] ? words[0] : "";
    return 0;
}

int parse_ports(void *target, char *const *words, struct error *err)
{
    struct port_range range;
    return socket_parse_ports(words[0], &range, err) < 0 ? -1 : parse_text(target, words, err);
}

int parse_limits(void *target, char *const *words, struct error *err)
{
    struct strings limits = {0};
    int result = limits_capture(words[0], &limits, err);
    strings_free(&limits);
    return result < 0 ? -1 : parse_text(target, words, err);
}

/* Returns the index of WORD among CHOICES, which ends with NULL, or -1. */
static int choose(const char *word, const char *const *choices, struct error *err)
{
    struct buffer all = {0};
    int index = 0;
    for (; choices[index] && strcasecmp(word, choices[index]) != 0; index++)
        buffer_printf(&all, "%s%s", index ? ", " : "", choices[index]);
    if (!choices[index])
        index =
            error_set(err, "'%s' is not one of %s", text_excerpt(bytes_of(word)).text, all.data);
    buffer_free(&all);
    return index;
}

int parse_universe(void *target, char *const *words, struct error *err)
{
    uint32_t size;
    bool is_count = text_to_number(words[0], INT_MAX, &size) && size > 0;
    if (!is_count && strcasecmp(words[0], "system") != 0 && strcasecmp(words[0], "infinite") != 0)
        return error_set(err, "'%s' is not system, infinite or a number above 0",
                         text_excerpt(bytes_of(words[0])).text);
    return parse_text(target, words, err);
}

int parse_error_handler(void *target, char *const *words, struct error *err)
{
    static const char *const choices[] = {"mpi_errors_are_fatal", "mpi_errors_abort",
                                          "mpi_errors_return", NULL};
    int index = choose(words[0], choices, err);
    *(const char **)target = index < 0 ? NULL : choices[index];
    return index < 0 ? -1 : 1;
}

int parse_host_order(void *target, char *const *words, struct error *err)
{
    static const char *const choices[] = {"none", "ascending", "descending", NULL};
    *(int *)target = choose(words[0], choices, err);
    return *(int *)target < 0 ? -1 : 1;
}

int parse_dialect(void *target, char *const *words, struct error *err)
{
    *(int *)target = choose(words[0], dialect_names, err);
    return *(int *)target < 0 ? -1 : 1;
}

int parse_inheritance(void *target, char *const *words, struct error *err)
{
    static const char *const choices[] = {"all", "none", NULL};
    int index = choose(words[0], choices, err);
    *(int *)target = index == 0 ? INHERIT_ALL : INHERIT_NONE;
    return index < 0 ? -1 : 1;
}

/* Slurm puts --external-launcher in Hydra's variable. We tell srun that in a way that every version
 * takes; it must never reach ssh, nor replace what the user has put in another variable. */
int parse_launcher_args(void *target, char *const *words, struct error *err)
{
    static const char slurm_mark[] = "--external-launcher";
    if (text_equal(words[0], slurm_mark))
        return 1;
    struct strings split = {0};
    int result = shell_words_split(words[0], &split, err);
    strings_free(target);
    for (size_t i = 0; i < split.count; i++) {
        if (!text_equal(split.items[i], slurm_mark))
            strings_add(target, split.items[i]);
    }
    strings_free(&split);
    return result < 0 ? -1 : 1;
}

int parse_inspect(void *target, char *const *words, struct error *err)
{
    struct job_config *config = target;
    config->action = ACTION_INSPECT;
    if (!words[0])
        return 0;
    if (!text_to_number(words[0], INT32_MAX, &config->inspected) || config->inspected == 0)
        return error_set(err, "'%s' is not a process id", text_excerpt(bytes_of(words[0])).text);
    return 1;
}

/* For the options that stand for a binding setting. Takes over VALUE. */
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
