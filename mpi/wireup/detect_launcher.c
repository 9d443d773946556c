#include "mpi/wireup/detect_launcher.h"

#include "base/memory.h"
#include "base/text.h"
#include "config.h"
#include "mpi/wireup/module.h"
#include "mpi/wireup/pmi.h"
#include "process/descriptors.h"
#include "process/procfs.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Variables in which launchers say how many processes they started. */
static int refuse_unknown_launcher(struct error *err)
{
    static const char *const names[] = {
        "PMI_SIZE",      "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS", "MV2_COMM_WORLD_SIZE",
        "FLUX_JOB_SIZE", "JSM_NAMESPACE_SIZE",   "PALS_LOCAL_SIZE",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        uint32_t size;
        if (text_to_number(getenv(names[i]), INT_MAX, &size) && size > 1)
            return error_set(err,
                             "%s says that this is one of %u processes, but their launcher offers "
                             "neither PMI nor PMIx; use mpiexec, or srun --mpi=pmi2 or --mpi=pmix",
                             names[i], size);
    }
    return 0;
}

/* Slurm's namespaces are "slurm.pmix.JOB.STEP". */
static bool is_of_another_step(const char *namespace)
{
    const char *job_and_step = text_after(namespace, "slurm.pmix.");
    const char *step = getenv("SLURM_STEP_ID");
    return job_and_step && step && !text_equal(strrchr(namespace, '.') + 1, step);
}

static pid_t parent_of(pid_t pid)
{
    struct buffer status = procfs_read("/proc/%d/status", pid);
    pid_t parent = (pid_t)procfs_number(&status, "PPid:", 10);
    buffer_free(&status);
    return parent;
}

static bool has_our_value(pid_t pid, const char *variable)
{
    struct buffer entries = procfs_read("/proc/%d/environ", pid);
    const char *theirs = NULL;
    for (struct bytes rest = buffer_bytes(&entries); rest.len > 0 && !theirs;)
        theirs = text_value_of(bytes_split(&rest, '\0').data, variable);
    const char *ours = getenv(variable);
    bool same = theirs && ours && text_equal(theirs, ours);
    buffer_free(&entries);
    return same;
}

/* Whether an ancestor already had our VARIABLE, and not yet our PMIx namespace. */
static bool is_older_than_pmix(const char *variable)
{
    for (pid_t pid = getppid(); has_our_value(pid, variable); pid = parent_of(pid)) {
        if (!has_our_value(pid, "PMIX_NAMESPACE"))
            return true;
    }
    return false;
}

static bool prefers_pmix(const char *namespace)
{
    const char *descriptor = getenv("PMI_FD");
    if (!descriptor && !getenv("PMI_PORT"))
        return true;
    /* Our mpiexec offers both, and replaces a descriptor that a wrapper has closed. */
    if (text_after(namespace, "volley-"))
        return false;
    if (descriptor && !pmi_has_socket())
        return true;
    return is_older_than_pmix(descriptor ? "PMI_FD" : "PMI_PORT");
}

static const struct launcher *open_pmix(struct error *err)
{
    if (!HAVE_PMIX) {
        error_set(err, WITHOUT_PMIX ", or use mpiexec or srun --mpi=pmi2");
        return NULL;
    }
    /* libpmix would put its socket in the place of a closed stdout. */
    descriptors_fill_stdio();
    return module_open("pmix_client", err);
}

const struct launcher *choose_launcher(struct error *err)
{
    const char *namespace = getenv("PMIX_NAMESPACE");
    if (namespace && !is_of_another_step(namespace) && prefers_pmix(namespace)) {
        const struct launcher *pmix = open_pmix(err);
        if (!pmix)
            error_prefix(err, "the launcher speaks only PMIx");
        return pmix;
    }
    if (getenv("PMI_FD") || getenv("PMI_PORT"))
        return &launcher_pmi;
    return refuse_unknown_launcher(err) < 0 ? NULL : &launcher_none;
}
