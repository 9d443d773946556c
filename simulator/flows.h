/* flows: the network. A message waits for its route's latency, and then flows at its share of the
 * links. Shares are weighted max-min fair. The constants are those of SMPI's default model. */
#pragma once

#include "base/list.h"
#include "base/table.h"
#include "simulator/agenda.h"
#include "simulator/route.h"

struct flow {
    double latency; /* for which the caller waits before it starts the flow */

    struct alarm *end;
    double bytes_left; /* at the time `since` */
    double since;
    double rate;
    double efficiency; /* the rate, as a part of the share */
    double weight;
    double share_max;
    uint64_t visit; /* the last solution that it was part of */
    bool is_fixed;  /* in that solution */
    size_t use_count;
    struct link_use *uses;
};

/* Starts zeroed, but for the first two. */
struct flows {
    const struct platform *platform;
    struct agenda *agenda;
    struct table links;
    uint64_t solutions;
    /* What the next solution must cover. */
    struct shared_link **changed;
    size_t changed_count;
    struct flow **affected;
    size_t affected_count;
};

/* For a message of SIZE bytes between two hosts. */
void flow_init(struct flow *flow, struct flows *flows, uint32_t from, uint32_t to, uint64_t size);

/* END will ring when the last byte has arrived, and the caller then calls flow_stop. */
void flow_start(struct flow *flow, struct flows *flows, struct alarm *end);
void flow_stop(struct flow *flow, struct flows *flows);
void flow_free(struct flow *flow);

/* Works out the shares anew, and moves the alarms. Call it before the clock advances. */
void flows_solve(struct flows *flows);
void flows_free(struct flows *flows);
