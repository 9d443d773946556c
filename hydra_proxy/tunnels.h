/* tunnels: what makes a proxy the agent of a pool. For each job that gets a part of this node, it
 * forks another proxy, and carries that one's channel inside its own. */
#pragma once

#include "hydra_proxy/node/node.h"

struct tunnels;

struct tunnels *tunnels_create(struct node *node, const char *proxy_path);
void tunnels_destroy(struct tunnels *tunnels);

/* MESSAGE opens a tunnel, has data for one, or closes one. */
void tunnels_receive(struct tunnels *tunnels, const struct message *message);

/* Passes on a signal that a scheduler meant for all that runs on this node. */
void tunnels_relay_signal(const struct tunnels *tunnels, int number);
void tunnels_reaped(const struct tunnels *tunnels, pid_t pid);
