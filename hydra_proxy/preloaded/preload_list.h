/* preload_list: how a preloaded module keeps out of the programs that its process starts. They may
 * be in a container that lacks the module's file. */
#pragma once

#include <stdlib.h>
#include <string.h>

/* ENDING is the module's file name with a slash before it. The variable stays, if only empty, since
 * some runtimes find the auxiliary vector by the end of the environment. */
static inline void preload_list_leave(const char *ending)
{
    char *list = getenv("LD_PRELOAD");
    char *start = list ? strstr(list, ending) : NULL;
    if (!start)
        return;
    char *rest = start + strlen(ending);
    while (start > list && *start != ':' && *start != ' ')
        start--;
    if (start == list && *rest)
        rest++;
    memmove(start, rest, strlen(rest) + 1);
}
