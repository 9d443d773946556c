#include "mpi/object/memory_kinds.h"

#include "base/buffer.h"
#include "mpi/wireup/wireup.h"

#include <stdlib.h>

#define ALWAYS "mpi,system"
#define SUPPORTED ALWAYS ",mpi:alloc_mem,mpi:win_allocate,mpi:win_allocate_shared"

static bool is_listed(struct bytes kind, const char *list)
{
    for (struct bytes rest = bytes_of(list); rest.len > 0;)
        if (bytes_equal(bytes_split(&rest, ','), kind))
            return true;
    return false;
}

char *memory_kinds_grant(const char *requested)
{
    char *inherited = requested ? NULL : wireup_memory_kinds();
    if (!requested)
        requested = inherited ? inherited : "";
    struct buffer granted = {0};
    buffer_append(&granted, bytes_of(ALWAYS));
    for (struct bytes rest = bytes_of(requested); rest.len > 0;) {
        struct bytes kind = bytes_split(&rest, ',');
        if (is_listed(kind, SUPPORTED) && !is_listed(kind, buffer_text(&granted))) {
            buffer_append_char(&granted, ',');
            buffer_append(&granted, kind);
        }
    }
    free(inherited);
    return buffer_take(&granted);
}

bool memory_kinds_are_supported(const char *kinds)
{
    for (struct bytes rest = bytes_of(kinds); rest.len > 0;)
        if (!is_listed(bytes_split(&rest, ','), SUPPORTED))
            return false;
    return true;
}
