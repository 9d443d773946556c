/* launcher: starts a proxy on a node, with a channel on its stdin and stdout. */
#pragma once

#include "base/buffer.h"
#include "process/start.h"

enum launcher_kind {
    LAUNCHER_SSH,
    LAUNCHER_FORK, /* on this machine, whatever the node is called */
    LAUNCHER_KIND_COUNT,
};

int launcher_kind_parse(const char *name, enum launcher_kind *kind, struct error *err);

struct launch {
    enum launcher_kind kind;
    const char *agent; /* ssh, or a program that takes its arguments */
    const char *proxy_path;
    const char *host;
    const char *user; /* or NULL */
    bool unwatched;   /* fork: we will not clean up after the proxy, so it needs a guard */
    int passed_fd;    /* fork: a descriptor that the proxy inherits, or 0 */
};

struct launched {
    pid_t pid;
    int channel_fd;
    int errors_fd; /* the agent's stderr, or -1 */
};

int launcher_start(const struct starter *starter, const struct launch *launch,
                   struct launched *launched, struct error *err);

/* Appends WORD so that sh, csh and their relatives all read it back as it is. */
int launcher_quote(struct buffer *out, const char *word, struct error *err);

/* The proxy that belongs to the running mpiexec, installed or not. The caller frees it. */
char *launcher_find_proxy(struct error *err);
