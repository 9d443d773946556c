/* hydra_proxy: runs a job's ranks on one node. mpiexec or another proxy starts it. */
#include "base/text.h"
#include "hydra_proxy/proxy.h"
#include "process/descriptors.h"
#include "process/guard.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    const char *mode = argc == 2 ? argv[1] : "";
    bool remote = text_equal(mode, "--remote");
    bool guarded = remote || text_equal(mode, "--guarded");
    if (!guarded && !text_equal(mode, "--local")) {
        fprintf(stderr, "hydra_proxy: only mpiexec starts this program\n");
        return 2;
    }
    descriptors_fill_stdio();
    /* A local parent passes on only what it means to; a login script may leak anything. */
    if (remote)
        descriptors_hide_inherited();

    struct error err;
    if (guarded && guard_start(&err) < 0) {
        fprintf(stderr, "hydra_proxy: %s\n", err.text);
        return 1;
    }
    return proxy_run();
}
