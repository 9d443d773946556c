/* request: what the user asked for on the command line. Its strings point into argv. */
#pragma once

#include "base/strings.h"
#include "bootstrap/launcher.h"

#include <stdint.h>

enum inheritance {
    INHERIT_UNSAID,
    INHERIT_ALL,
    INHERIT_NONE,
};

/* The options before one program, and the program. */
struct segment {
    uint32_t ranks; /* 0: not said */
    const char *hosts;
    const char *wdir;
    const char *path;
    int inheritance;       /* an enum inheritance */
    struct strings listed; /* NAME=VALUE, picked from our environment by -envlist */
    struct strings env;    /* NAME=VALUE */
    struct strings psets;
    struct strings argv;
};

/* What a rank's failure does to the others. */
enum failure_policy {
    END_IF_NEEDED, /* ended if it crashed or they need it */
    END_ALWAYS,
    END_NEVER, /* unless they wait for it in a fence */
};

enum request_action {
    ACTION_RUN,
    ACTION_HELP,
    ACTION_VERSION,
};

struct request {
    int action; /* an enum request_action */
    struct segment *segments;
    size_t segment_count;
    struct segment all; /* -genv and its like */

    const char *host_file;
    uint32_t ranks_per_node;     /* 0: not said */
    const char *scheduler;       /* NULL: detect it */
    enum launcher_kind launcher; /* LAUNCHER_KIND_COUNT: the scheduler's, or ssh */
    const char *agent;           /* NULL: the launcher's own command */
    struct strings agent_args;
    const char *interface;
    const char *ports;
    int no_munge;
    uint32_t fanout;

    double timeout; /* 0: none */
    double grace;   /* negative: not said */
    double node_timeout;
    double launch_timeout;
    int policy; /* an enum failure_policy */

    struct strings binding; /* settings for policy_parse */
    const char *rank_file;
    int report_bindings;
    int dry_run;

    int label;
    int pmix_eager;
    const char *pmix_library;
    int pmi_port;
    const char *memory_kinds;
    struct singleton {
        uint32_t port; /* 0 unless a program started us */
        uint32_t pid;
    } singleton;
};

int request_parse(struct request *request, char **argv, struct error *err);
void request_free(struct request *request);
