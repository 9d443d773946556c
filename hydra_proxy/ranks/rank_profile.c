#include "hydra_proxy/ranks/rank_profile.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "job/profile.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char *path_of(const struct node *node, struct proc proc)
{
    return text_format("%s/profile.%u.%u", node->scratch.path, proc.job, proc.rank);
}

static struct profile *profile_of(struct node *node)
{
    if (!node->profile)
        node->profile = memory_zeroed(1, sizeof *node->profile);
    return node->profile;
}

/* All of it is written now, or a full file system would kill the rank at some later count. */
static int make_file(const char *path, uint32_t job_size, struct error *err)
{
    struct rank_counters counters = {.version = COUNTERS_VERSION, .job_size = job_size};
    FILE *file = fopen(path, "we");
    bool written = file && fwrite(&counters, sizeof counters, 1, file) == 1;
    if (file)
        written &= fclose(file) == 0;
    return written ? 0 : error_from_errno(err, "--profile: cannot write %s", path);
}

int rank_profile_prepare(struct node *node, struct proc proc, struct environment *env,
                         struct error *err)
{
    if (scratch_make(&node->scratch, err) < 0)
        return -1;
    char *path = path_of(node, proc);
    int result = make_file(path, job_table_map(&node->job_table, proc.job)->size, err);
    environment_set(env, COUNTERS_FILE_VARIABLE, path);
    free(path);
    return result;
}

/* The only place where the proxy's clock meets a rank's. */
static uint64_t time_since(int64_t reading)
{
    int64_t now = clock_nanoseconds();
    return reading > 0 && now > reading ? (uint64_t)(now - reading) : 0;
}

void rank_profile_collect(struct node *node, struct proc proc, uint64_t peak_memory)
{
    struct rank_counters counters;
    char *path = path_of(node, proc);
    FILE *file = fopen(path, "re");
    if (!file || fread(&counters, sizeof counters, 1, file) != 1)
        counters = (struct rank_counters){0};
    if (file)
        fclose(file);
    unlink(path);
    free(path);
    bool is_simulated = job_table_job(&node->job_table, 0)->simulated;
    struct profiled_rank rank = {proc, job_table_map(&node->job_table, proc.job)->size, peak_memory,
                                 is_simulated ? 0 : time_since(counters.clock)};
    profile_add_rank(profile_of(node), &rank, &counters);
}

int rank_profile_merge(struct node *node, struct bytes packed, struct error *err)
{
    return profile_merge(profile_of(node), packed) ? 0 : error_set(err, "a malformed profile");
}

void rank_profile_send(struct node *node)
{
    if (!node->profile)
        return;
    struct buffer packed = {0};
    profile_pack(&packed, node->profile);
    channel_send(&node->parent,
                 &(struct message){.type = MESSAGE_PROFILE, .profile = buffer_bytes(&packed)});
    buffer_free(&packed);
}
