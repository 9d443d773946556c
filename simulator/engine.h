/* engine: carries the packets of simulated ranks, and lets the ranks run one at a time, in the
 * order of simulated time. Records go in and records come out; it has no socket and no real clock.
 * protocol/records.h describes them. */
#pragma once

#include "simulator/platform.h"
#include "simulator/protocol/records.h"

struct engine;

/* It takes over the contents of RECORDS. */
typedef void engine_sender(void *arg, uint32_t rank, struct buffer *records);

/* HOSTS has each rank's position in the platform. Both are borrowed. */
struct engine *engine_create(const struct platform *platform, const uint32_t *hosts, uint32_t size,
                             engine_sender *send, void *arg);
void engine_destroy(struct engine *engine);

/* Takes any record but SIM_JOIN, with the bytes that follow it. False if it is malformed. */
bool engine_receive(struct engine *engine, uint32_t rank, const struct sim_record *record,
                    const char *bytes);

/* RANK's connection has closed. */
void engine_remove(struct engine *engine, uint32_t rank);

/* Goes on until a rank runs. False if there is a deadlock, and all its ranks have reported it. */
bool engine_advance(struct engine *engine);

struct engine_status {
    double time;     /* the latest that the clock, or a rank that has finalised, has reached */
    uint64_t turns;  /* that ranks have had */
    bool has_runner; /* and another rank waits for it; then the rest is about the runner */
    uint32_t runner;
    bool has_window;
};

struct engine_status engine_status(const struct engine *engine);
