/* node_socket: how the ranks of a node connect to its first rank at start-up, with no fence. They
 * can all compute the name of its socket.
 *
 * That name is abstract, which leaves no file behind but holds in one network namespace only. A
 * rank that cannot reach it says so by a lock on /dev/shm. Only if the first rank listens and
 * still sees that lock does it also make a socket there, which it removes once all have come. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

struct node_listener {
    int abstract;
    int in_file_system; /* -1 until a rank needs it */
};

int node_listener_open(struct node_listener *listener, struct error *err);
void node_listener_close(struct node_listener *listener);

/* Waits briefly for a connection from our own user. -1: see errno, which is EAGAIN if none came.
 * *IS_SEPARATE says whether it may come from another network namespace. */
int node_listener_accept(struct node_listener *listener, bool *is_separate);

struct node_client {
    int fd;
    int lock; /* -1 until it has waited */
};

int node_client_open(struct node_client *client, struct error *err);
void node_client_close(struct node_client *client);

/* One attempt, by a rank that has tried for WAITED nanoseconds. Returns 1 if it is connected, 0 if
 * nobody listens yet, or -1. */
int node_client_connect(struct node_client *client, int64_t waited, struct error *err);
