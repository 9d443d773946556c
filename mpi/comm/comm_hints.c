/* The info hints of communicators. Matching is no faster for the assertions, but they are kept. */
#include "mpi/comm/comm_hints.h"
#include "base/memory.h"
#include "base/text.h"
#include "mpi/api/calls.h"
#include "mpi/object/comm.h"
#include "mpi/object/info.h"
#include "mpi/object/memory_kinds.h"
#include "mpi/object/session.h"

#include <stdlib.h>
#include <string.h>

/* In the order of the bits of `assertions`. */
static const char *const assertion_keys[] = {
    "mpi_assert_no_any_tag",
    "mpi_assert_no_any_source",
    "mpi_assert_exact_length",
    "mpi_assert_allow_overtaking",
    "mpi_assert_strict_persistent_collective_ordering",
};

void comm_apply_hints(struct comm *comm, struct info *info)
{
    if (!comm || !info)
        return;
    objects_lock();
    for (size_t i = 0; i < COUNT_OF(assertion_keys); i++) {
        char *value = info_get(info, assertion_keys[i]);
        if (value && strcmp(value, "true") == 0)
            comm->assertions |= 1U << i;
        else if (value && strcmp(value, "false") == 0)
            comm->assertions &= ~(1U << i);
        free(value);
    }
    char *kinds = info_get(info, ASSERTED_KINDS_KEY);
    if (kinds && memory_kinds_are_supported(kinds))
        text_replace(&comm->asserted_kinds, kinds);
    free(kinds);
    objects_unlock();
}

void comm_describe_memory_kinds(const struct comm *comm, struct info *info)
{
    char *kinds = memory_kinds_grant(comm->session ? comm->session->memory_kinds : NULL);
    info_set(info, MEMORY_KINDS_KEY, kinds);
    free(kinds);
}

int mpi_comm_set_info(struct comm *comm, struct info *info)
{
    comm_apply_hints(comm, info);
    return MPI_SUCCESS;
}

int mpi_comm_get_info(struct comm *comm, struct info **info_used)
{
    struct info *info = *info_used = info_create();
    comm_describe_memory_kinds(comm, info);
    objects_lock();
    for (size_t i = 0; i < COUNT_OF(assertion_keys); i++)
        info_set(info, assertion_keys[i], comm->assertions >> i & 1 ? "true" : "false");
    if (comm->asserted_kinds)
        info_set(info, ASSERTED_KINDS_KEY, comm->asserted_kinds);
    objects_unlock();
    return MPI_SUCCESS;
}
