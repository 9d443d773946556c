/* Slurm's allocation: a host list, and counts such as "4(x3),2" in the same order. A heterogeneous
 * job has such a pair for each of its groups. */
#include "base/memory.h"
#include "base/text.h"
#include "bootstrap/allocation/allocation_readers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    GROUPS_MAX = 1024, /* Slurm's own limit is 128 */
};

struct het_group {
    char *const *envp;
    uint32_t number;
    char suffix[24]; /* of its variables */
};

struct slurm_variable {
    char name[64];
    const char *value; /* or NULL */
};

struct slot_counts {
    uint32_t *items;
    size_t count;
};

static struct slurm_variable group_variable(const struct het_group *group, const char *stem)
{
    struct slurm_variable variable;
    snprintf(variable.name, sizeof variable.name, "%s%s", stem, group->suffix);
    variable.value = allocation_variable(group->envp, variable.name);
    return variable;
}

static bool is_in_step(char *const *envp)
{
    return allocation_variable(envp, "SLURM_STEP_ID") ||
           allocation_variable(envp, "SLURM_STEP_NODELIST");
}

/* RUN is "4" or "4(x3)". */
static bool parse_run(struct bytes run, uint32_t *value, uint32_t *repeats)
{
    struct bytes rest = run;
    struct bytes number = bytes_split(&rest, '(');
    *repeats = 1;
    if (!bytes_to_number(number, SLOTS_MAX, value))
        return false;
    if (number.len == run.len)
        return true;
    if (rest.len < 2 || rest.data[0] != 'x' || rest.data[rest.len - 1] != ')')
        return false;
    return bytes_to_number((struct bytes){rest.data + 1, rest.len - 2}, HOSTS_MAX, repeats);
}

static int parse_counts(const struct slurm_variable *variable, struct slot_counts *counts,
                        struct error *err)
{
    counts->count = 0;
    for (struct bytes rest = bytes_of(variable->value); rest.len > 0;) {
        struct bytes run = bytes_split(&rest, ',');
        uint32_t value;
        uint32_t repeats;
        if (!parse_run(run, &value, &repeats) || repeats == 0)
            return error_set(err, "%s: '%s' is not a count such as 4 or 4(x3)", variable->name,
                             text_excerpt(run).text);
        if (repeats > HOSTS_MAX - counts->count)
            return error_set(err, "%s: more than %d hosts, which is the limit", variable->name,
                             HOSTS_MAX);
        for (; repeats > 0; repeats--) {
            counts->items = memory_grow(counts->items, counts->count, sizeof *counts->items);
            counts->items[counts->count++] = value;
        }
    }
    return 0;
}

/* The slots of a host in LIST say how many times in a row it was named. */
static int parse_nodes(const struct slurm_variable *variable, struct hostlist *list,
                       struct error *err)
{
    if (strpbrk(variable->value, ":@"))
        return error_set(err, "%s: '%s' is not a list of nodes", variable->name,
                         text_excerpt(bytes_of(variable->value)).text);
    if (hostlist_parse(list, variable->value, err) < 0)
        return error_prefix(err, "%s", variable->name);
    return 0;
}

static size_t count_names(const struct hostlist *list)
{
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++)
        count += list->hosts[i].slots;
    return count;
}

static int mismatch(const struct slurm_variable *variable, const struct slot_counts *counts,
                    size_t nodes, struct error *err)
{
    return error_set(err, "%s has %zu count%s for %zu node%s", variable->name, counts->count,
                     text_plural(counts->count), nodes, text_plural(nodes));
}

static int count_from_cpus(const struct het_group *group, const struct slurm_variable *cpus,
                           size_t nodes, struct slot_counts *counts, struct error *err)
{
    if (parse_counts(cpus, counts, err) < 0)
        return -1;
    if (counts->count != nodes)
        return mismatch(cpus, counts, nodes, err);

    struct slurm_variable per_task = group_variable(group, "SLURM_CPUS_PER_TASK");
    uint32_t width = 1;
    if (per_task.value && (!text_to_number(per_task.value, SLOTS_MAX, &width) || width == 0))
        return error_set(err, "%s: '%s' is not a number of CPUs", per_task.name,
                         text_excerpt(bytes_of(per_task.value)).text);
    for (size_t i = 0; i < counts->count; i++)
        counts->items[i] = counts->items[i] > width ? counts->items[i] / width : 1;
    return 0;
}

/* Inside a step the task counts are the step's. If that has fewer nodes than the job, only the
 * job's CPUs say how large the job is. */
static int count_slots(const struct het_group *group, size_t nodes, struct slot_counts *counts,
                       struct error *err)
{
    struct slurm_variable tasks = group_variable(group, "SLURM_TASKS_PER_NODE");
    struct slurm_variable cpus = group_variable(group, "SLURM_JOB_CPUS_PER_NODE");
    if (tasks.value) {
        if (parse_counts(&tasks, counts, err) < 0)
            return -1;
        if (counts->count == nodes)
            return 0;
        if (!is_in_step(group->envp) || !cpus.value)
            return mismatch(&tasks, counts, nodes, err);
    }
    if (!cpus.value)
        return error_set(err, "%s is not set", tasks.name);
    return count_from_cpus(group, &cpus, nodes, counts, err);
}

static int add_nodes(struct allocation *allocation, const struct hostlist *nodes,
                     const struct slot_counts *counts, uint32_t group, struct error *err)
{
    size_t next = 0;
    for (size_t i = 0; i < nodes->count; i++) {
        struct bytes name = bytes_of(nodes->hosts[i].name);
        size_t end = next + nodes->hosts[i].slots;
        for (; next < end && next < counts->count; next++) {
            if (allocation_add(allocation, name, counts->items[next], group, err) < 0)
                return -1;
        }
    }
    return allocation->hosts.count > 0 ? 0 : error_set(err, "no node has a task");
}

static struct slurm_variable node_list_of(const struct het_group *group)
{
    struct slurm_variable list = group_variable(group, "SLURM_JOB_NODELIST");
    struct slurm_variable older = group_variable(group, "SLURM_NODELIST");
    return !list.value && older.value ? older : list;
}

static int read_group(struct allocation *allocation, const struct het_group *group,
                      struct error *err)
{
    struct slurm_variable list = node_list_of(group);
    if (!list.value)
        return error_set(err, "%s is not set", list.name);
    struct hostlist nodes = {0};
    struct slot_counts counts = {0};
    int result = parse_nodes(&list, &nodes, err);
    if (result == 0)
        result = count_slots(group, count_names(&nodes), &counts, err);
    if (result == 0 && add_nodes(allocation, &nodes, &counts, group->number, err) < 0)
        result = error_prefix(err, "%s", list.name);
    free(counts.items);
    hostlist_free(&nodes);
    return result;
}

static struct het_group het_group(char *const *envp, uint32_t number)
{
    struct het_group group = {.envp = envp, .number = number};
    snprintf(group.suffix, sizeof group.suffix, "_HET_GROUP_%u", number);
    return group;
}

int allocation_read_slurm(struct allocation *allocation, char *const *envp, struct error *err)
{
    const char *size = allocation_variable(envp, "SLURM_HET_SIZE");
    struct het_group first = het_group(envp, 0);
    /* A step may have groups of its own in a job that has none. */
    if (!size || (is_in_step(envp) && !node_list_of(&first).value))
        return read_group(allocation, &(struct het_group){.envp = envp}, err);

    uint32_t groups;
    if (!text_to_number(size, GROUPS_MAX, &groups) || groups == 0)
        return error_set(err, "SLURM_HET_SIZE: '%s' is not a number from 1 to %d",
                         text_excerpt(bytes_of(size)).text, GROUPS_MAX);
    for (uint32_t number = 0; number < groups; number++) {
        struct het_group group = het_group(envp, number);
        if (read_group(allocation, &group, err) < 0)
            return -1;
    }
    allocation->heterogeneous = groups > 1;
    return 0;
}
