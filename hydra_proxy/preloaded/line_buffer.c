/* The module that is preloaded into a program which is linked with Open MPI. */
#include "process/line_buffer.h"

#include <stdlib.h>
#include <string.h>

/* The proxy put us last. What the program starts may be in a container that lacks this file. */
static void leave_preload_list(void)
{
    const char *list = getenv("LD_PRELOAD");
    if (!list)
        return;
    const char *colon = strrchr(list, ':');
    char *others = strndup(list, colon ? (size_t)(colon - list) : 0);
    /* Not unsetenv: some runtimes find the auxiliary vector by the end of the environment. */
    if (others)
        setenv("LD_PRELOAD", others, 1);
    free(others);
}

__attribute__((constructor)) static void prepare(void)
{
    line_buffer_stdout();
    leave_preload_list();
}
