/* leader_socket: a socket between the leaders of two groups, which is their bridge until they have
 * an intercommunicator. While a leader waits on it, its other messages keep moving. */
#pragma once

#include "mpi/comm/intercomm_handshake.h"

#define NO_DEADLINE INT64_MAX

struct leader_socket {
    struct bridge bridge;
    int fd;
    int class;        /* of its failures */
    int64_t deadline; /* on timing_now */
};

struct leader_socket leader_socket_on(int fd, int class);

/* Both sides show that they are this library, so that each knows the other to be there. */
int leader_socket_swap_versions(struct leader_socket *leader);

/* One round of a wait for EVENTS on FD, which takes up to some tens of milliseconds. *SLEEP_MS
 * starts at 0. */
void leader_socket_await(int fd, short events, int *sleep_ms);

/* From the info key "timeout", or else SECONDS. 0 means none. */
int leader_socket_read_deadline(struct info *info, int seconds, int64_t *deadline);
