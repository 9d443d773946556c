/* slow_exit: a library to preload, with which hydra_proxy hangs as it exits. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

__attribute__((destructor)) static void hang(void)
{
    if (strcmp(program_invocation_short_name, "hydra_proxy") == 0)
        sleep(400);
}
