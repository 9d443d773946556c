/* The info hints of windows. Only alloc_shared_noncontig changes anything, but all are kept. */
#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"
#include "mpi/api/calls.h"
#include "mpi/comm/comm_hints.h"
#include "mpi/object/info.h"
#include "mpi/object/memory_kinds.h"
#include "mpi/rma/window.h"

#include <stdlib.h>
#include <string.h>

static bool is_boolean(const char *value)
{
    return strcmp(value, "true") == 0 || strcmp(value, "false") == 0;
}

static bool is_number(const char *value)
{
    uint32_t number;
    return text_to_number(value, UINT32_MAX, &number);
}

static bool is_ordering(const char *value)
{
    if (strcmp(value, "none") == 0)
        return true;
    for (struct bytes rest = bytes_of(value); rest.len > 0;) {
        struct bytes word = bytes_split(&rest, ',');
        if (word.len != 3 || !strchr("rw", word.data[0]) || word.data[1] != 'a' ||
            !strchr("rw", word.data[2]))
            return false;
    }
    return *value != '\0';
}

static bool is_choice_of_ops(const char *value)
{
    return strcmp(value, "same_op") == 0 || strcmp(value, "same_op_no_op") == 0;
}

static const struct hint {
    const char *key;
    const char *initial; /* NULL: there is none */
    bool (*accepts)(const char *value);
    bool is_fixed; /* once the window is made */
} hints[] = {
    {"no_locks", "false", is_boolean, false},
    {"accumulate_ordering", "rar,raw,war,waw", is_ordering, false},
    {"accumulate_ops", "same_op_no_op", is_choice_of_ops, false},
    {"mpi_accumulate_granularity", "0", is_number, false},
    {"same_size", "false", is_boolean, false},
    {"same_disp_unit", "false", is_boolean, false},
    {"alloc_shared_noncontig", "false", is_boolean, true},
    {"mpi_minimum_memory_alignment", NULL, is_number, true},
    {ASSERTED_KINDS_KEY, NULL, memory_kinds_are_supported, false},
};

static void apply(struct win *win, const struct hint *hint, struct info *info)
{
    char *value = info_get(info, hint->key);
    if (value && hint->accepts(value))
        info_set(win->hints, hint->key, value);
    free(value);
}

void window_init_hints(struct win *win, struct info *info)
{
    win->hints = info_create();
    for (size_t i = 0; i < COUNT_OF(hints); i++) {
        if (hints[i].initial)
            info_set(win->hints, hints[i].key, hints[i].initial);
        apply(win, &hints[i], info);
    }
}

bool window_hint_is_true(const struct win *win, const char *key)
{
    char *value = info_get(win->hints, key);
    bool is_true = value && strcmp(value, "true") == 0;
    free(value);
    return is_true;
}

int mpi_win_set_info(struct win *win, struct info *info)
{
    for (size_t i = 0; i < COUNT_OF(hints); i++)
        if (!hints[i].is_fixed)
            apply(win, &hints[i], info);
    return MPI_SUCCESS;
}

int mpi_win_get_info(struct win *win, struct info **info_used)
{
    objects_lock();
    int code = mpi_info_dup(win->hints, info_used);
    objects_unlock();
    if (!code)
        comm_describe_memory_kinds(win->comm, *info_used);
    return code;
}
