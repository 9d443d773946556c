#include "mpi/wireup/memory_share.h"

#include "mpi/wireup/peers.h"
#include "process/oom.h"

#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

static uint64_t limit_on(int resource)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    return limit.rlim_cur;
}

uint64_t memory_share(void)
{
    uint64_t installed = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();
    uint64_t of_cgroup = oom_cgroup_limit("");
    uint64_t of_process = MIN(limit_on(RLIMIT_AS), limit_on(RLIMIT_DATA));
    return MIN(MIN(installed, of_cgroup) / job.local_size, of_process);
}
