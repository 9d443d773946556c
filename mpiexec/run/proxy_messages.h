/* proxy_messages: mpiexec as the root of the tree. It hands each message that the proxies send up
 * to the part of the run that deals with it. */
#pragma once

#include "mpiexec/diagnosis/inspection.h"
#include "mpiexec/profile/profiler.h"
#include "mpiexec/run/bcast_source.h"
#include "mpiexec/run/engine_server.h"
#include "mpiexec/run/launch_progress.h"
#include "mpiexec/run/name_service.h"
#include "mpiexec/run/rank_exit.h"
#include "mpiexec/stdio/stdin_forward.h"

/* The parts of a run. Only this module and main_loop.c, which makes them, know them all. */
struct run_parts {
    struct run *run;
    struct start_nodes nodes;
    struct start_job jobs;
    struct launch_progress *progress;
    struct output_routing *output;
    struct stdin_forward *stdin_forward;
    struct fences *fences;
    struct name_service names;
    struct pending_spawns spawns;
    struct lost_peers lost_peers;
    struct rank_exits exits;
    struct inspection *inspection;
    struct engine_server *engine; /* under --simulate */
    struct bcast_source bcast;
    struct profiler profiler;
    bool has_warned[WARNING_KIND_COUNT];
};

/* The argument of their functions is the run_parts. */
extern const struct children_host proxy_messages_children_host;
extern const struct fence_host proxy_messages_fence_host;
