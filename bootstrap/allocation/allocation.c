#include "bootstrap/allocation/allocation.h"

#include "base/memory.h"
#include "base/text.h"
#include "bootstrap/allocation/allocation_readers.h"
#include "bootstrap/hosts/host_name.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    MARKERS_MAX = 4
};

/* In order of precedence, since Slurm can imitate the variables of the others. */
static const struct {
    const char *name;
    const char *rmk;
    allocation_reader *read;
    const char *job; /* the variable with the job's number, where there are commands that need it */
    /* Any of these variables shows that there are hosts, so that it is an error if they cannot be
     * read. The job's number does not: a login or a task on one of the job's nodes may have that
     * alone. */
    const char *markers[MARKERS_MAX];
} schedulers[] = {
    /* clang-format off */
    [SCHEDULER_NONE] = {"no scheduler", "none", NULL, NULL, {NULL}},
    [SCHEDULER_SLURM] = {"Slurm", "slurm", allocation_read_slurm, "SLURM_JOB_ID",
        {"SLURM_JOB_NODELIST", "SLURM_NODELIST", "SLURM_HET_SIZE", "SLURM_TASKS_PER_NODE"}},
    [SCHEDULER_PBS] = {"PBS", "pbs", allocation_read_pbs, "PBS_JOBID", {"PBS_NODEFILE"}},
    [SCHEDULER_LSF] = {"LSF", "lsf", allocation_read_lsf, "LSB_JOBID",
        {"LSB_MCPU_HOSTS", "LSB_DJOB_HOSTFILE", "LSB_HOSTS"}},
    [SCHEDULER_GRID_ENGINE] = {"Grid Engine", "sge", allocation_read_grid_engine, "JOB_ID",
        {"PE_HOSTFILE"}},
    [SCHEDULER_COBALT] = {"Cobalt", "cobalt", allocation_read_cobalt, NULL, {"COBALT_NODEFILE"}},
    [SCHEDULER_LOADLEVELER] = {"LoadLeveler", "ll", allocation_read_loadleveler, NULL,
        {"LOADL_HOSTFILE"}},
    /* clang-format on */
};

/* by_name leads from each name in lower case to its host, and from a '.' and the name's first
 * label to the one host that has that label. */
struct host_key {
    char text[HOST_NAME_LENGTH_MAX + 1];
    size_t len;
};

#define AMBIGUOUS SIZE_MAX

const char *scheduler_name(enum scheduler scheduler)
{
    return schedulers[scheduler].name;
}

static const char *value_in(const char *entry, const char *name)
{
    const char *value = entry[0] == name[0] ? text_value_of(entry, name) : NULL;
    return value && *value ? value : NULL;
}

const char *allocation_variable(char *const *envp, const char *name)
{
    for (; *envp; envp++) {
        const char *value = value_in(*envp, name);
        if (value)
            return value;
    }
    return NULL;
}

static bool is_marker_of(enum scheduler scheduler, const char *entry)
{
    const char *const *markers = schedulers[scheduler].markers;
    for (size_t i = 0; i < MARKERS_MAX && markers[i]; i++) {
        if (value_in(entry, markers[i]))
            return true;
    }
    return false;
}

enum scheduler allocation_detect(char *const *envp)
{
    size_t best = COUNT_OF(schedulers);
    for (; *envp; envp++) {
        for (enum scheduler scheduler = SCHEDULER_SLURM; scheduler < best; scheduler++) {
            if (is_marker_of(scheduler, *envp))
                best = scheduler;
        }
    }
    return best < COUNT_OF(schedulers) ? (enum scheduler)best : SCHEDULER_NONE;
}

/* Grid Engine's JOB_ID is too common a name to tell. */
bool scheduler_is_present(char *const *envp)
{
    for (enum scheduler each = SCHEDULER_SLURM; each <= SCHEDULER_LSF; each++) {
        if (allocation_variable(envp, schedulers[each].job))
            return true;
    }
    return allocation_detect(envp) != SCHEDULER_NONE;
}

bool allocation_is_in_job(const struct allocation *allocation, char *const *envp)
{
    const char *job = schedulers[allocation->scheduler].job;
    return job && allocation_variable(envp, job);
}

static struct bytes name_key(struct host_key *key, struct bytes name)
{
    for (key->len = 0; key->len < name.len; key->len++)
        key->text[key->len] = (char)tolower((unsigned char)name.data[key->len]);
    return (struct bytes){key->text, key->len};
}

static struct bytes label_key(struct host_key *key, const char *name)
{
    key->text[0] = '.';
    for (key->len = 1; *name && *name != '.'; name++)
        key->text[key->len++] = (char)tolower((unsigned char)*name);
    return (struct bytes){key->text, key->len};
}

static void remember(struct table *table, struct bytes key, size_t index)
{
    size_t *known = table_get(table, key);
    if (known) {
        *known = AMBIGUOUS;
        return;
    }
    size_t *value = memory_zeroed(1, sizeof *value);
    *value = index;
    table_put(table, key, value);
}

static const size_t *find_exactly(const struct allocation *allocation, struct bytes name)
{
    if (name.len == 0 || name.len > HOST_NAME_LENGTH_MAX || name.data[0] == '.')
        return NULL;
    struct host_key key;
    return table_get(&allocation->by_name, name_key(&key, name));
}

static const size_t *find_by_label(const struct allocation *allocation, const char *name)
{
    if (strlen(name) > HOST_NAME_LENGTH_MAX || host_name_is_address(name))
        return NULL;
    struct host_key key;
    const size_t *index = table_get(&allocation->by_name, label_key(&key, name));
    if (!index || *index == AMBIGUOUS)
        return NULL;
    bool domains_differ = strchr(name, '.') && strchr(allocation->hosts.hosts[*index].name, '.');
    return domains_differ ? NULL : index;
}

bool allocation_find(const struct allocation *allocation, const char *name, size_t *index)
{
    const size_t *found = find_exactly(allocation, bytes_of(name));
    if (!found)
        found = find_by_label(allocation, name);
    if (found)
        *index = *found;
    return found;
}

/* A host list would take these for ranges, users or several hosts. */
static bool is_plain_name(struct bytes name)
{
    for (size_t i = 0; i < name.len; i++) {
        if (strchr("[,@", name.data[i]) || isspace((unsigned char)name.data[i]))
            return false;
    }
    return name.len > 0 && name.data[0] != '.';
}

static int add_new_host(struct allocation *allocation, struct bytes name, uint32_t slots,
                        uint32_t position, struct error *err)
{
    if (!is_plain_name(name))
        return error_set(err, "'%s' is not a host name", text_excerpt(name).text);
    size_t index = allocation->hosts.count;
    struct host_options options = {.has_slots = true, .slots = slots};
    if (hostlist_add(&allocation->hosts, name, options, err) < 0)
        return -1;
    if (allocation->hosts.count == index) /* it has no slots */
        return 0;
    allocation->positions =
        memory_grow(allocation->positions, index, sizeof *allocation->positions);
    allocation->positions[index] = position;

    struct host_key key;
    const char *spelling = allocation->hosts.hosts[index].name;
    remember(&allocation->by_name, name_key(&key, name), index);
    if (!host_name_is_address(spelling))
        remember(&allocation->by_name, label_key(&key, spelling), index);
    return 0;
}

int allocation_add(struct allocation *allocation, struct bytes name, uint32_t slots,
                   uint32_t position, struct error *err)
{
    const size_t *index = find_exactly(allocation, name);
    if (!index)
        return add_new_host(allocation, name, slots, position, err);
    struct host *host = &allocation->hosts.hosts[*index];
    if (slots > SLOTS_MAX - host->slots)
        return error_set(err, "%s has more than %d slots, which is the limit", host->name,
                         SLOTS_MAX);
    host->slots += slots;
    return 0;
}

static int parse_rmk(const char *rmk, enum scheduler *scheduler, struct error *err)
{
    const char *name = strcasecmp(rmk, "user") == 0 ? "none" : rmk;
    for (size_t i = 0; i < COUNT_OF(schedulers); i++) {
        if (strcasecmp(name, schedulers[i].rmk) == 0) {
            *scheduler = (enum scheduler)i;
            return 0;
        }
    }
    return error_set(err,
                     "unknown resource manager '%s'; known are slurm, pbs, lsf, sge, cobalt, ll, "
                     "user and none",
                     text_excerpt(bytes_of(rmk)).text);
}

int allocation_read(struct allocation *allocation, char *const *envp, const char *rmk,
                    struct error *err)
{
    enum scheduler scheduler = SCHEDULER_NONE;
    if (!rmk)
        scheduler = allocation_detect(envp);
    else if (parse_rmk(rmk, &scheduler, err) < 0)
        return -1;
    if (scheduler == SCHEDULER_NONE)
        return 0;

    if (schedulers[scheduler].read(allocation, envp, err) < 0) {
        allocation_free(allocation);
        error_prefix(err, "cannot read the %s allocation", scheduler_name(scheduler));
        return rmk ? -1 : error_advise(err, "to run without it, give -rmk none");
    }
    allocation->scheduler = scheduler;
    return 0;
}

void allocation_free(struct allocation *allocation)
{
    hostlist_free(&allocation->hosts);
    hostlist_free(&allocation->chosen);
    free(allocation->command_variable);
    free(allocation->slurm_job);
    free(allocation->positions);
    table_free(&allocation->by_name, free);
    *allocation = (struct allocation){0};
}
