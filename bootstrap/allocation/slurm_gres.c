#include "bootstrap/allocation/slurm_gres.h"

#include "base/memory.h"
#include "base/text.h"
#include "bootstrap/allocation/slurm_caller.h"
#include "process/descriptors.h"
#include "process/program.h"
#include "process/start.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Only a hint: a job inherits such variables from the job that submitted it. */
static bool may_have_gpus(void)
{
    for (char **entry = environ; *entry; entry++) {
        struct bytes text = bytes_of(*entry);
        if (bytes_start_with(text, "SLURM_") &&
            (bytes_contain(text, "_GPU") || bytes_contain(text, "gres")))
            return true;
    }
    return false;
}

static void run_scontrol(char *job, struct buffer *out)
{
    struct error ignored;
    struct starter starter = {0};
    struct pair output = PAIR_NONE;
    char *program = program_find_in_path("scontrol", &ignored);
    if (program && pair_open(&output, PAIR_FROM_CHILD, &ignored) == 0 &&
        starter_init(&starter, &ignored) == 0) {
        struct start_plan plan = {
            .program = program,
            .argv = (char *[]){program, "--oneliner", "show", "job", job, NULL},
            .envp = environ,
            .stdio = {-1, output.theirs, -1},
            .death_signal = SIGKILL,
        };
        pid_t pid = process_start(&starter, &plan, &ignored);
        int fd = pair_keep_ours(&output);
        fcntl(fd, F_SETFL, 0);
        buffer_read_all(out, fd);
        close(fd);
        if (pid > 0)
            waitpid(pid, NULL, 0);
        /* The run's own starter must find the limit that we were given. */
        setrlimit(RLIMIT_NOFILE, &starter.open_files);
        starter_free(&starter);
    }
    pair_close(&output);
    free(program);
}

char *slurm_gres_describe_job(void)
{
    char *job = getenv("SLURM_JOB_ID");
    if (!job || !may_have_gpus() || slurm_has_external_launchers())
        return NULL;
    struct buffer description = {0};
    run_scontrol(job, &description);
    /* Without an answer we believe the variables. If they are stale, srun says so. */
    if (description.len == 0 && (getenv("SLURM_GPUS") || getenv("SLURM_GPUS_PER_TASK")))
        buffer_printf(&description, "TresPerJob=gpu");
    return buffer_take(&description);
}

/* The last such field, since those that come first hold the user's own text. */
static struct bytes field(struct bytes record, const char *name)
{
    struct bytes value = {"", 0};
    while (record.len > 0) {
        struct bytes word = bytes_split(&record, ' ');
        if (bytes_equal(bytes_split(&word, '='), bytes_of(name)))
            value = word;
    }
    return value;
}

static struct bytes record_of(const char *description, uint32_t group)
{
    const char *end = strstr(description, "\nJobId=");
    for (; end && group > 0; group--) {
        description = end + 1;
        end = strstr(description, "\nJobId=");
    }
    return (struct bytes){description, end ? (size_t)(end - description) : strlen(description)};
}

/* Slurm lists each as "gres:nic:1" or "gres/nic:1", and srun takes "nic:1". */
static char *gres_variable(struct bytes list)
{
    struct buffer entry = {0};
    buffer_printf(&entry, "SLURM_GRES=");
    while (list.len > 0) {
        struct bytes item = bytes_split(&list, ',');
        bool has_prefix = bytes_start_with(item, "gres:") || bytes_start_with(item, "gres/");
        buffer_append(&entry, bytes_after(item, has_prefix ? strlen("gres:") : 0));
        if (list.len > 0)
            buffer_append_char(&entry, ',');
    }
    return buffer_take(&entry);
}

/* A step that asks for any resource inherits none, so what the job has for each node is repeated.
 * Slurm does not count a step's GPUs by socket: one that asks so gets all that the job has. */
void slurm_gres_request(const char *description, uint32_t group, struct strings *env)
{
    struct bytes record = record_of(description, group);
    if (!bytes_contain(field(record, "TresPerJob"), "gpu") &&
        !bytes_contain(field(record, "TresPerTask"), "gpu") &&
        field(record, "NtasksPerTRES").len == 0)
        return;
    struct bytes per_node = field(record, "TresPerNode");
    if (per_node.len > 0)
        strings_adopt(env, gres_variable(per_node));
    if (!bytes_contain(per_node, "gpu"))
        strings_add(env, "SLURM_GPUS_PER_SOCKET=1");
}
