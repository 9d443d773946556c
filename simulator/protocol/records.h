/* records: what a simulated rank and the engine say to each other, over a Unix socket. Both are on
 * one machine and of one build, so a record is a struct, and `size` bytes follow it.
 *
 * One rank runs at a time. It sends packets, each with the time of its own clock, and then a WAIT.
 * The engine answers with what has arrived, and then a RUN. Times are in nanoseconds.
 *
 * A turn costs far more than anything else. So a WAIT may list pulls that the rank would send as
 * soon as certain packets arrive, and the engine then starts those without giving it a turn. */
#pragma once

#include <stdint.h>

/* The name of the engine's socket. A process that has this variable is simulated. */
#define SIMULATION_VARIABLE "VOLLEY_SIMULATION"

enum sim_record_type {
    /* From a rank. */
    SIM_JOIN,     /* `peer` is its own rank */
    SIM_WAIT,     /* it computes until `time`, and then waits for a record, or until `token` */
    SIM_LEAVE,    /* it has finalised MPI at `time` */
    SIM_REPORTED, /* the answer to SIM_DEADLOCK */
    /* To the engine, `peer` is the receiver. From it, `peer` is the sender. */
    SIM_PACKET, /* `token` is the size of the message in it */
    SIM_WAKE,   /* the sender has changed memory that they share */
    /* From the engine. */
    SIM_WELCOME, /* struct sim_welcome */
    SIM_SENT,    /* the packet that had this `receipt` has arrived */
    SIM_GONE,    /* `peer` has ended; `token` says whether it had finalised */
    SIM_RUN,     /* at `time` */
    SIM_SERVE,   /* it still computes, but may answer urgent packets at `time`, and wait again */
    SIM_DEADLOCK,
};

enum sim_flag {
    /* Of a packet. */
    SIM_IS_TIMED = 1,     /* it crosses the network; others take no time */
    SIM_MAY_OVERTAKE = 2, /* it and the other packets of its wire may arrive in any order */
    SIM_TAKES_TURNS = 4,  /* of such packets of one wire, only one flows at a time */
    SIM_IS_URGENT = 8,    /* its receiver handles it even while the program computes */
    SIM_WANTS_RECEIPT = 16,
    SIM_RECEIPT_IS_URGENT = 32,
    /* It stands for data that flows to its sender, and only its receipt arrives. */
    SIM_IS_PULL = 64,
    /* Its receiver will pull `token` bytes. It keeps this flag only if the engine has started that
     * pull, which then has the packet's `receipt`. */
    SIM_AWAITS_PULL = 128,
    /* Of a wait. */
    SIM_HAS_WINDOW = 1,
    SIM_ALL_IS_URGENT = 2,
};

#define SIM_FOREVER INT64_MAX

struct sim_record {
    uint8_t type;
    uint8_t flags;
    uint8_t from_vci;
    uint8_t to_vci;
    int32_t peer;
    int64_t time;
    int64_t token;
    uint64_t receipt;
    uint64_t size;
};

/* Any number of these are the bytes of a WAIT. Each stands for one packet to the default VCI that
 * awaits a pull. They hold until anything else arrives. */
struct sim_expected {
    char start[16]; /* of the packet */
    uint64_t pull_flags;
};

/* An int32_t follows for each rank: its host, counted from 0 in the order of first use. */
struct sim_welcome {
    double cpu_scale;
    int64_t eager_below;    /* a smaller message moves before its receive is posted */
    int64_t buffered_below; /* the send of a smaller message returns at once */
    int64_t cpu;            /* the engine's; see engine_link.c */
    char host[256];
};
