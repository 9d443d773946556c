/* The launcher of a singleton: a process that was started without one is a job of one rank. */
#include "mpi/wireup/launcher.h"

#include "base/text.h"

static int open_alone(struct identity *identity, struct error *err)
{
    if (!identity->job)
        *identity = (struct identity){.job = text_random(16, err), .rank = 0, .size = 1};
    return identity->job ? 0 : -1;
}

static void close_alone(void)
{
}

static int pass_fence(struct error *err UNUSED)
{
    return 0;
}

static int unknown_number(void)
{
    return -1;
}

static char *unknown_text(void)
{
    return NULL;
}

static void abort_alone(int status UNUSED)
{
}

/* With nobody else, there are no nodes to find and no values to exchange. */
const struct launcher launcher_none = {
    .open = open_alone,
    .close = close_alone,
    .enter_fence = pass_fence,
    .leave_fence = pass_fence,
    .appnum = unknown_number,
    .universe_size = unknown_number,
    .memory_kinds = unknown_text,
    .abort = abort_alone,
};
