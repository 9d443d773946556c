/* hydra_proxy: runs a job's ranks on one node. mpiexec, another proxy or a scheduler starts it. */
#include "base/text.h"
#include "hydra_proxy/proxy.h"
#include "overlay/job_secret.h"
#include "process/descriptors.h"
#include "process/guard.h"

#include <stdio.h>

static bool read_arguments(int argc, char **argv, struct proxy_origin *origin, bool *guarded)
{
    const char *mode = argc == 2 ? argv[1] : "";
    *guarded = !text_equal(mode, "--local");
    if (!*guarded || text_equal(mode, "--guarded"))
        origin->parent = PEER_LOCAL;
    else
        origin->parent = text_equal(mode, "--remote") ? PEER_SSH : PEER_TCP;
    return origin->parent != PEER_TCP ||
           (argc > 0 && proxy_args_read(&origin->proxy_args, argv + 1));
}

int main(int argc, char **argv)
{
    struct proxy_origin origin = {0};
    bool guarded;
    if (!read_arguments(argc, argv, &origin, &guarded)) {
        fprintf(stderr, "hydra_proxy: only mpiexec starts this program\n");
        return 2;
    }
    descriptors_fill_stdio();
    /* A local parent passes on only what it means to; a login script may leak anything. */
    if (origin.parent != PEER_LOCAL)
        descriptors_hide_inherited();

    struct error err;
    if ((origin.parent == PEER_TCP &&
         job_secret_receive(&origin.secret, &origin.proxy_args, &err) < 0) ||
        (guarded && guard_start(&err) < 0)) {
        fprintf(stderr, "hydra_proxy: %s\n", err.text);
        return 1;
    }
    return proxy_run(&origin);
}
