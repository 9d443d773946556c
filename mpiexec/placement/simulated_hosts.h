/* simulated_hosts: placement under --simulate. Ranks are placed on the platform's hosts as on any
 * others. That is recorded for the engine, and then they are all moved to this machine. */
#pragma once

#include "mpiexec/placement/placement.h"
#include "simulator/platform.h"

struct simulated_hosts {
    struct platform platform;
    char *socket_name; /* the engine's */
    uint32_t size;     /* of the job */
    /* By rank. */
    uint32_t *positions; /* in the platform's hosts */
    int32_t *numbers;    /* of the hosts, in the order of their first use */
};

/* Reads the platform. Its hosts become PLACEMENT's, unless the user has named some. */
int simulated_hosts_open(struct placement *placement, const struct job_config *config,
                         struct error *err);

/* For SPEC, whose ranks are placed. */
int simulated_hosts_move_here(struct placement *placement, struct job_spec *spec,
                              struct error *err);

const char *simulated_hosts_name(const struct simulated_hosts *hosts, uint32_t rank);
void simulated_hosts_destroy(struct simulated_hosts *hosts);
