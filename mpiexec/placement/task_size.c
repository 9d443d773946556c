#include "mpiexec/placement/task_size.h"

#include "base/memory.h"
#include "base/text.h"
#include "topology/policy/ranges.h"

#include <stdlib.h>
#include <string.h>

/* As the ranks will see it. Empty if it is not set. */
static const char *value_of(const struct app *app, const char *name)
{
    const char *value = app_variable(app, name);
    if (!value)
        value = getenv(name);
    return value ? value + strspn(value, " \t") : "";
}

/* OMP_NUM_THREADS may go on with a count for each level of nesting. */
static uint32_t count_in(const struct app *app, const char *name)
{
    const char *value = value_of(app, name);
    struct bytes first = {value, strcspn(value, ", \t\r")};
    uint32_t count;
    return bytes_to_number(first, RANGE_NUMBER_MAX, &count) ? count : 0;
}

static uint32_t cpus_of_task(const struct app *app)
{
    uint32_t cpus = count_in(app, "SRUN_CPUS_PER_TASK");
    if (!cpus)
        cpus = count_in(app, "SLURM_CPUS_PER_TASK");
    /* PBS puts ompthreads there, or 1 if the job does not say. */
    if (!cpus && getenv("PBS_JOBID") && count_in(app, "NCPUS") > 1)
        cpus = count_in(app, "NCPUS");
    return cpus;
}

static bool pins_threads(const struct app *app)
{
    static const char *const kmp_types[] = {"compact",  "scatter", "balanced",
                                            "explicit", "logical", "physical"};
    for (size_t i = 0; i < COUNT_OF(kmp_types); i++) {
        if (strcasestr(value_of(app, "KMP_AFFINITY"), kmp_types[i]))
            return true;
    }
    const char *bind = value_of(app, "OMP_PROC_BIND");
    if (*bind)
        return !strcasestr(bind, "false");
    return *value_of(app, "OMP_PLACES") || *value_of(app, "GOMP_CPU_AFFINITY");
}

static void add_count(struct strings *settings, const char *name, uint32_t count)
{
    strings_add(settings, name);
    strings_adopt(settings, count ? text_format("%u", count) : text_copy(""));
}

void task_size_add_settings(const struct app *app, struct strings *settings)
{
    uint32_t cpus = cpus_of_task(app);
    uint32_t threads = count_in(app, "OMP_NUM_THREADS");
    /* In a heterogeneous job the variable is true only of the first group. */
    if (cpus)
        add_count(settings, "task-cpus", getenv("SLURM_HET_SIZE") ? 0 : cpus);
    if (threads)
        add_count(settings, "task-threads", threads);
    if (pins_threads(app))
        add_count(settings, "task-pins", 0);
}

uint32_t task_size_threads_beyond_slot(const struct app *app)
{
    uint32_t threads = count_in(app, "OMP_NUM_THREADS");
    return threads > 1 && threads > cpus_of_task(app) ? threads : 0;
}
