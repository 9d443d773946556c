/* counters: counts a process's MPI calls, for --profile and for MPI_T. The same code is in our
 * library and in the wrappers of other libraries, so it knows no handles. Any thread may call it.
 */
#pragma once

#include "mpi/api/counted_calls.h"
#include "mpi/util/compiler.h"
#include "pmi_wire/rank_counters.h"

#include <stdatomic.h>
#include <stdbool.h>

extern HIDDEN atomic_bool counters_switch;

HOT bool counters_are_on(void)
{
    return atomic_load_explicit(&counters_switch, memory_order_relaxed);
}

/* For good. */
void counters_switch_on(void);

/* Before MPI is initialised. Under --profile, switches on and counts in the proxy's file. */
void counters_attach(void);

/* Whether anybody will read who the peers were. */
bool counters_want_peers(void);

/* The run lasts while the world model or any session is initialised. CHANGE is 1 or -1. */
void counters_add_user(int change);

/* As MPI_Pcontrol. */
void counters_control(int level);

#define PEER_NONE (-1)

/* What one call has sent. */
struct call_traffic {
    uint64_t bytes;
    int peer; /* a rank of our job */
    enum traffic_kind kind;
};

#define NO_TRAFFIC ((struct call_traffic){0, PEER_NONE, TRAFFIC_OTHER})

struct open_call {
    int64_t began;
    enum counted_call which;
    bool is_counted; /* not if it is made inside another, or during a pause */
};

struct open_call counters_enter(enum counted_call which);
void counters_leave(struct open_call call, struct call_traffic traffic);

/* True once after counters_enter: for our entry point, when it is called by its counting twin. */
__attribute__((cold)) bool counters_take_entry(void);

/* For a call that starts several operations. */
void counters_add_traffic(struct open_call call, struct call_traffic traffic);

const char *counters_name(enum counted_call which);
struct call_counters counters_read_call(enum counted_call which);
void counters_read_times(uint64_t *run_time, uint64_t *mpi_time);
