#include "hydra_proxy/node/gpu_choice.h"

#include "base/text.h"
#include "bootstrap/allocation/allocation.h"

#include <string.h>

static bool has_item(const char *list, struct bytes item)
{
    for (struct bytes rest = bytes_of(list); rest.len > 0;) {
        if (bytes_equal(bytes_split(&rest, ','), item))
            return true;
    }
    return false;
}

static bool is_within(const char *part, const char *whole)
{
    for (struct bytes rest = bytes_of(part); rest.len > 0;) {
        if (!has_item(whole, bytes_split(&rest, ',')))
            return false;
    }
    return true;
}

/* How many GPUs Slurm has shown to the script or the step that runs mpiexec. */
static size_t count_granted(char *const *job_env)
{
    uint32_t count;
    if (text_to_number(allocation_variable(job_env, "SLURM_GPUS_ON_NODE"), UINT32_MAX, &count))
        return count;
    const char *list = allocation_variable(job_env, "SLURM_STEP_GPUS");
    if (!list)
        list = allocation_variable(job_env, "SLURM_JOB_GPUS");
    return list ? text_count_items(list) : 0;
}

bool gpu_choice_holds(const char *value, const char *own, char *const *job_env, bool under_srun)
{
    size_t granted = count_granted(job_env);
    bool is_narrowed = text_count_items(value) < granted;
    if (!own) {
        bool names_uuids = strstr(value, "GPU-") || strstr(value, "MIG-");
        return !names_uuids && (granted == 0 || is_narrowed);
    }
    /* The same GPUs in another order are a choice too. */
    return under_srun && is_within(value, own) && (is_narrowed || is_within(own, value));
}
