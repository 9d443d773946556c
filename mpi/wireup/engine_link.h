/* engine_link: a simulated rank's connection to the engine, which is in mpiexec. If that breaks,
 * the process exits. simulator/protocol/records.h says what they exchange. */
#pragma once

#include "base/error.h"
#include "base/list.h"
#include "simulator/protocol/records.h"

struct arrival {
    struct list_link link;
    struct sim_record record;
    char bytes[];
};

/* Fills NODE_OF as wireup_find_nodes does, with the platform's hosts, and returns their number. */
int engine_link_open(int *node_of, struct error *err);

/* NULL unless this process has joined a simulation. */
const struct sim_welcome *engine_link_welcome(void);

/* Queues RECORD, and returns the room for its bytes. */
char *engine_link_queue(struct sim_record record);

/* Sends what is queued, and waits for the next record. The caller frees it. */
struct arrival *engine_link_receive(void);

/* Says that MPI is finalised. Unless that is FOR_GOOD, the others wait until we wait or exit. */
void engine_link_leave(bool for_good);
