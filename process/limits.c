#include "process/limits.h"

#include "base/idset.h"
#include "base/memory.h"
#include "base/text.h"

#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static const struct {
    const char *name;
    int resource;
} resources[] = {
    {"AS", RLIMIT_AS},           {"CORE", RLIMIT_CORE},         {"CPU", RLIMIT_CPU},
    {"DATA", RLIMIT_DATA},       {"FSIZE", RLIMIT_FSIZE},       {"LOCKS", RLIMIT_LOCKS},
    {"MEMLOCK", RLIMIT_MEMLOCK}, {"MSGQUEUE", RLIMIT_MSGQUEUE}, {"NICE", RLIMIT_NICE},
    {"NOFILE", RLIMIT_NOFILE},   {"NPROC", RLIMIT_NPROC},       {"RSS", RLIMIT_RSS},
    {"RTPRIO", RLIMIT_RTPRIO},   {"RTTIME", RLIMIT_RTTIME},     {"SIGPENDING", RLIMIT_SIGPENDING},
    {"STACK", RLIMIT_STACK},
};

static bool is_named(struct bytes word, const char *name)
{
    return word.len == strlen(name) && strncasecmp(word.data, name, word.len) == 0;
}

int limits_capture(const char *names, struct strings *limits, struct error *err)
{
    for (struct bytes rest = bytes_of(names); rest.len > 0;) {
        struct bytes word = bytes_split(&rest, ',');
        bool known = is_named(word, "NONE");
        for (size_t i = 0; i < COUNT_OF(resources); i++) {
            struct rlimit limit;
            if (!is_named(word, resources[i].name) && !is_named(word, "ALL"))
                continue;
            known = true;
            getrlimit(resources[i].resource, &limit);
            strings_adopt(limits, text_format("%s=%llu", resources[i].name,
                                              (unsigned long long)limit.rlim_cur));
        }
        if (!known)
            return error_set(err, "'%s' is not ALL, NONE or a limit such as STACK",
                             text_excerpt(word).text);
    }
    return 0;
}

static void apply(int resource, rlim_t value, struct starter *starter)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    limit.rlim_cur = MIN(value, limit.rlim_max);
    if (resource == RLIMIT_NOFILE) /* we keep our own high */
        starter->open_files = limit;
    else
        setrlimit(resource, &limit);
}

void limits_apply(const struct strings *limits, struct starter *starter)
{
    for (size_t k = 0; k < limits->count; k++) {
        struct bytes value = bytes_of(limits->items[k]);
        struct bytes name = bytes_split(&value, '=');
        for (size_t i = 0; i < COUNT_OF(resources); i++) {
            if (is_named(name, resources[i].name))
                apply(resources[i].resource, strtoull(value.data, NULL, 10), starter);
        }
    }
}

/* As many as Linux can be built for. A bare cpu_set_t has only 1,024. */
enum {
    CPUS_MAX = 8192
};

struct cpus {
    cpu_set_t sets[CPUS_MAX / CPU_SETSIZE];
};

size_t limits_count_cpus(void)
{
    struct cpus cpus;
    if (sched_getaffinity(0, sizeof cpus, cpus.sets) < 0)
        return SIZE_MAX;
    return (size_t)CPU_COUNT_S(sizeof cpus, cpus.sets);
}

char *limits_list_cpus(void)
{
    struct cpus cpus;
    if (sched_getaffinity(0, sizeof cpus, cpus.sets) < 0)
        return NULL;
    struct idset ours = {0};
    for (uint32_t cpu = 0; cpu < CPUS_MAX; cpu++) {
        if (CPU_ISSET_S(cpu, sizeof cpus, cpus.sets))
            idset_add(&ours, cpu);
    }
    struct buffer list = {0};
    idset_write(&ours, SIZE_MAX, &list);
    idset_free(&ours);
    return buffer_take(&list);
}

void limits_set_cpus(const char *list)
{
    struct cpus cpus = {0};
    struct idset wanted = {0};
    idset_parse(&wanted, bytes_of(list), CPUS_MAX - 1);
    for (size_t i = 0; i < wanted.count; i++) {
        for (uint32_t cpu = wanted.items[i].first; cpu <= wanted.items[i].last; cpu++)
            CPU_SET_S(cpu, sizeof cpus, cpus.sets);
    }
    idset_free(&wanted);
    sched_setaffinity(0, sizeof cpus, cpus.sets);
}
