#include "mpiexec/diagnosis/slurm_job.h"

#include "base/strings.h"
#include "base/text.h"
#include "process/descriptors.h"
#include "process/program.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int slurm_job_ask(const struct starter *starter, uint32_t job, const char *field)
{
    struct error ignored;
    struct pair pair = PAIR_NONE;
    char *squeue = program_find_in_path("squeue", &ignored);
    if (!squeue || pair_open(&pair, PAIR_FROM_CHILD, &ignored) < 0) {
        free(squeue);
        return -1;
    }
    /* The user's own defaults could hide the job. */
    struct strings env = {0};
    for (char **entry = environ; *entry; entry++) {
        if (!text_after(*entry, "SQUEUE_"))
            strings_add(&env, *entry);
    }
    char id[16];
    char user[16];
    char format[16];
    snprintf(format, sizeof format, "%%A %s", field);
    snprintf(id, sizeof id, "%u", job);
    snprintf(user, sizeof user, "%u", geteuid());
    struct start_plan plan = {
        .program = squeue,
        .argv = (char *[]){squeue, "-h", "-t", "R", "-j", id, "-u", user, "-o", format, NULL},
        .envp = env.items,
        .stdio = {-1, pair.theirs, -1},
        .death_signal = SIGKILL,
    };
    int fd = process_start(starter, &plan, &ignored) > 0 ? pair_keep_ours(&pair) : -1;
    pair_close(&pair);
    strings_free(&env);
    free(squeue);
    return fd;
}

/* The id of an array's last task also stands for the whole array. */
struct bytes slurm_job_read(struct bytes answer, uint32_t job)
{
    while (answer.len > 0) {
        struct bytes line = bytes_split(&answer, '\n');
        uint32_t id;
        if (bytes_to_number(bytes_split(&line, ' '), UINT32_MAX, &id) && id == job)
            return bytes_trim(line);
    }
    return bytes_of("");
}

uint32_t slurm_job_own(void)
{
    uint32_t job;
    return text_to_number(getenv("SLURM_JOB_ID"), UINT32_MAX, &job) ? job : 0;
}
