/* wire: channels in memory between simulated processes. Every message is cut into its real frames
 * and counted at both ends. */
#pragma once

#include "bench/scale/meter.h"
#include "control/message.h"

#include <sys/queue.h>

struct port;
typedef int port_receiver(struct port *to, const struct port *from, const struct message *message,
                          struct error *err);

/* A process as the wire sees it. */
struct port {
    struct meter meter;
    port_receiver *receive;
    void *owner;
    bool shares; /* it reads a job or a release in its sender's memory, and so copies nothing */
};

/* Starts zeroed. After a failure, messages are counted at their senders and go nowhere. */
struct wire {
    SLIST_HEAD(, letter) rising;
    bool failed;
    bool too_large; /* the failure is a message that its receiver refused for its size */
    struct error why;
};

/* Only counted: nothing depends on what a greeting says. */
void wire_greet(struct port *child, struct port *parent);

/* CHILD has acted on MESSAGE when this returns. */
void wire_send_down(struct wire *wire, struct port *parent, struct port *child,
                    const struct message *message);

/* MESSAGE waits for wire_settle, since the answer must not reach a sender that is still sending. */
void wire_send_up(struct wire *wire, struct port *child, struct port *parent,
                  const struct message *message);
void wire_settle(struct wire *wire);

/* Keeps the first reason. */
void wire_fail(struct wire *wire, const char *why);
