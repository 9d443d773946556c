/* pool_link: a connection to the pool that we are in. Its first message says what it is for:
 *
 *     a job:      query -> offer; request -> grant or refusal. Then the pool tells of lost nodes
 *                 and passes on signals. A later refusal says that a terminal has interrupted
 *                 the pool. The lease lasts until this and its tunnels have closed.
 *     a tunnel:   attach. The rest is the channel of the job's proxy on one node.
 *     a watcher:  watch -> watch, and then news of each job that a child of ours asks for. A
 *                 refusal says that no more of them can run. */
#pragma once

#include "control/frame.h"

#include <sys/types.h>

/* It holds the name of the pool's socket, which is made of these and user_socket_name's. */
#define POOL_VARIABLE "VOLLEY_POOL"
#define POOL_SOCKET_PREFIX "volley-pool-"
#define POOL_SOCKET_SUFFIX "-v%d" /* with PROTOCOL_VERSION */

/* Starts zeroed. */
struct pool_link {
    int fd;     /* 0 unless it is open */
    pid_t pool; /* 0 if we cannot see its process */
    struct buffer input;
    size_t decoded;
    struct frame_decoder decoder;
};

/* The name of the socket of the pool that we are in, or NULL. */
const char *pool_link_find(void);

/* Connects to the socket NAME, and sends FIRST. */
int pool_link_open(struct pool_link *link, const char *name, const struct message *first,
                   struct error *err);
void pool_link_close(struct pool_link *link);

/* Whether the pool's process is ending, even if this link is not yet closed. Fills ERR if so. */
bool pool_link_is_ending(const struct pool_link *link, struct error *err);

/* A failure shows when we next receive. */
void pool_link_send(struct pool_link *link, const struct message *message);

/* MESSAGE is valid until the next call. DECODE_MALFORMED also if the pool has ended. */
enum decode pool_link_receive(struct pool_link *link, bool waits, struct message *message,
                              struct error *err);
