/* launcher: starts a proxy on a node, with a channel on its stdin and stdout. */
#pragma once

#include "base/strings.h"
#include "process/start.h"

enum launcher_kind {
    LAUNCHER_SSH,
    LAUNCHER_RSH,  /* any command that takes a host and a command line, and no option of ssh's */
    LAUNCHER_FORK, /* on this machine, whatever the node is called */
    LAUNCHER_POOL, /* an agent of the pool that we are in forks it; the user cannot name this */
    /* These give no channel, so the proxy connects back. See scheduler_command.h. */
    LAUNCHER_SLURM,
    LAUNCHER_PBS,
    LAUNCHER_PBSDSH,
    LAUNCHER_LSF,
    LAUNCHER_GRID_ENGINE,
    LAUNCHER_KIND_COUNT,
};

int launcher_kind_parse(const char *name, enum launcher_kind *kind, struct error *err);
const char *launcher_command(enum launcher_kind kind);
bool launcher_is_scheduler(enum launcher_kind kind);

struct launch {
    enum launcher_kind kind;
    const struct strings *command; /* ssh or its stand-in, and the user's options for it */
    const char *proxy_path;
    const char *host;
    const char *user; /* or NULL */
    double node_timeout;
    bool unwatched; /* fork: we will not clean up after the proxy, so it needs a guard */
    int passed_fd;  /* fork: a descriptor that the proxy inherits, or 0 */
};

struct launched {
    pid_t pid;
    int channel_fd;
    int errors_fd; /* the stderr of ssh, or -1 */
};

int launcher_start(const struct starter *starter, const struct launch *launch,
                   struct launched *launched, struct error *err);

/* Appends WORD so that sh, csh and their relatives all read it back as it is. */
int launcher_quote(struct buffer *out, const char *word, struct error *err);

/* The proxy that belongs to the running mpiexec, installed or not. The caller frees it. */
char *launcher_find_proxy(struct error *err);
