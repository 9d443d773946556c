/* signals: how one rank tells another something without an MPI call. */
#pragma once

#include "tests/mpi/case.h"

#include <stdio.h>
#include <unistd.h>

static inline void signal_give(const char *path)
{
    CHECK(fclose(fopen(path, "w")) == 0);
}

static inline void signal_await(const char *path)
{
    while (access(path, F_OK) < 0)
        usleep(1000);
}
