/* warning: what many nodes may find wrong with a job that can still run. The user hears of each
 * kind once, from the first node that finds it. */
#pragma once

enum warning_kind {
    WARNING_MISSING_WDIR,
    WARNING_MISSING_LEVEL, /* the node has no object of the type that -map-by names */
    WARNING_OVERLAP,
    WARNING_RIVAL_JOB,
    WARNING_SHARED_GPUS,
    WARNING_KIND_COUNT,
};
