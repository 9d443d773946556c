#include "mpi/core/process_sets.h"

#include "base/memory.h"

#include <strings.h>

#define WORLD_SET "mpi://WORLD"
#define SELF_SET "mpi://SELF"

static const char *const names[] = {WORLD_SET, SELF_SET};

int process_set_count(void)
{
    return COUNT_OF(names);
}

const char *process_set_name(int index)
{
    return names[index];
}

struct group *process_set_group(struct session *session, const char *name)
{
    if (strcasecmp(name, WORLD_SET) == 0)
        return group_create_run(session, 0, job.self.size);
    if (strcasecmp(name, SELF_SET) == 0)
        return group_create_run(session, job.self.rank, 1);
    return NULL;
}
