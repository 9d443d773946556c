#include "mpi/object/process_sets.h"

#include "base/idset.h"
#include "base/memory.h"
#include "base/text.h"
#include "mpi/wireup/wireup.h"
#include "pmi_wire/extensions.h"

#include <stdlib.h>
#include <strings.h>

#define WORLD_SET "mpi://WORLD"
#define SELF_SET "mpi://SELF"

static const char *const standard_names[] = {WORLD_SET, SELF_SET};

/* One that the launcher has defined. */
struct named_set {
    char *name;
    struct idset ranks;
};

static struct named_set *sets;
static int set_count;

static struct named_set *find(const char *name)
{
    for (int i = 0; i < set_count; i++)
        if (text_equal(sets[i].name, name))
            return &sets[i];
    return NULL;
}

static void add_run(const char *name, struct id_range run)
{
    struct named_set *set = find(name);
    if (!set) {
        sets = memory_grow(sets, set_count, sizeof *sets);
        set = &sets[set_count++];
        *set = (struct named_set){.name = text_copy(name)};
    }
    idset_add_range(&set->ranks, run);
}

static void ask_launcher(void)
{
    char *text = wireup_process_sets();
    for (struct bytes rest = bytes_of(text ? text : ""); rest.len > 0;) {
        struct bytes entry = bytes_split(&rest, ',');
        char *name = pmi_unescape(bytes_split(&entry, ':'));
        struct id_range run;
        if (bytes_to_range(entry, job.self.size - 1, &run.first, &run.last))
            add_run(name, run);
        free(name);
    }
    free(text);
}

/* It costs a request, which few programs need. */
static void load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, ask_launcher);
}

int process_set_count(void)
{
    load();
    return (int)COUNT_OF(standard_names) + set_count;
}

const char *process_set_name(int index)
{
    int standard_count = COUNT_OF(standard_names);
    return index < standard_count ? standard_names[index] : sets[index - standard_count].name;
}

static struct group *group_of(struct session *session, const struct named_set *set)
{
    int *members = NULL;
    int size = 0;
    for (size_t i = 0; i < set->ranks.count; i++) {
        for (uint32_t rank = set->ranks.items[i].first; rank <= set->ranks.items[i].last; rank++) {
            members = memory_grow(members, size, sizeof *members);
            members[size++] = (int)rank;
        }
    }
    struct group *world = group_create_run(session, 0, job.self.size);
    struct group *group = group_create_from(world, members, size);
    object_release(world);
    free(members);
    return group;
}

struct group *process_set_group(struct session *session, const char *name)
{
    if (strcasecmp(name, WORLD_SET) == 0)
        return group_create_run(session, 0, job.self.size);
    if (strcasecmp(name, SELF_SET) == 0)
        return group_create_run(session, job.self.rank, 1);
    load();
    const struct named_set *set = find(name);
    return set ? group_of(session, set) : NULL;
}
