#include "bootstrap/allocation/slurm_caller.h"

#include "base/memory.h"
#include "base/text.h"
#include "process/procfs.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static uint32_t number_in(const char *name)
{
    uint32_t number;
    return text_to_number(getenv(name), UINT32_MAX, &number) ? number : 0;
}

/* The step is then that launcher's, and each of its ranks may well want a job of its own. */
static bool is_below_a_launcher(void)
{
    return getenv("MPI_LOCALRANKID") || getenv("OMPI_COMM_WORLD_LOCAL_RANK");
}

/* A batch script keeps the variables of the step that submitted it. Only the title of its parent,
 * "slurmstepd: [7.batch]", tells it from a task. */
static bool is_batch_script(void)
{
    struct buffer title = procfs_read("/proc/%d/cmdline", (int)getppid());
    bool is_batch = strstr(buffer_text(&title), ".batch]");
    buffer_free(&title);
    return is_batch;
}

/* The first task may be the shell of `srun --pty`, or a script in which only that task launches. */
int slurm_check_sole_launcher(struct error *err)
{
    uint32_t tasks = number_in("SLURM_STEP_NUM_TASKS");
    if (tasks < 2 || is_below_a_launcher())
        return 0;
    bool is_the_task = number_in("SLURM_TASK_PID") == (uint32_t)getpid() && !is_batch_script();
    if (!is_the_task && number_in("SLURM_PROCID") == 0)
        return 0;
    error_set(err, "srun has started %u tasks, and the mpiexec of each would run the whole job",
              tasks);
    return error_advise(err, "leave out srun; or, for a job in each task, give -rmk none");
}

bool slurm_has_external_launchers(void)
{
    const char *value = getenv("PRTE_MCA_plm_slurm_args");
    return value && text_equal(value, "--external-launcher");
}

/* srun tells each task how it was bound, in the very variable from which it takes the option. */
static bool describes_this_step(const char *name, const char *value)
{
    static const char *const parts[] = {"VERBOSE", "TYPE", "LIST"};
    for (size_t i = 0; i < COUNT_OF(parts) && value; i++) {
        char *part_name = text_format("%s_%s", name, parts[i]);
        const char *part = getenv(part_name);
        free(part_name);
        value = text_after(value + (*value == ','), part ? part : "");
    }
    return value && !*value;
}

bool slurm_has_injected(const char *name, const char *value)
{
    if (text_equal(name, "HYDRA_BOOTSTRAP") || text_equal(name, "I_MPI_HYDRA_BOOTSTRAP"))
        return text_equal(value, "slurm") && getenv("SLURM_JOB_ID");
    if (text_equal(name, "SLURM_CPU_BIND") || text_equal(name, "SLURM_MEM_BIND"))
        return describes_this_step(name, value);
    return false;
}
