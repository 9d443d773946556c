/* report_contents: what --report writes. report.c gathers it, and json/ writes it. */
#pragma once

#include "job/profile.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* In the order in which they end. */
enum report_stage {
    STAGE_PREPARE,
    STAGE_START_NODES,
    STAGE_START_RANKS,
    STAGE_WIRE_UP,
    STAGE_RUN,
    STAGE_CLEAN_UP,
    STAGE_COUNT,
};

struct rank_record {
    const char *host;
    const char *cpus; /* NULL until its node has said */
    const char *gpus;
    uint32_t pid; /* 0 if it is not known to have started */
    bool ended;   /* if not, the rest is unknown */
    bool is_victim;
    bool out_of_memory;
    int status;
    int signal;
    double user_seconds;
    double system_seconds;
    uint64_t peak_bytes;
};

struct job_record {
    struct rank_record *ranks;
    uint32_t size;
};

struct report_contents {
    char *const *command;
    int status;
    const char *cause; /* NULL if nothing went wrong */
    const char *stack; /* of a crash, or NULL */
    double seconds;
    double stage_seconds[STAGE_COUNT]; /* negative for one that did not end */
    struct job_record *jobs;
    size_t job_count;
    struct profile *profile; /* NULL without --profile */
};
