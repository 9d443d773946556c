#include "mpi/io/hints.h"

#include "base/memory.h"
#include "base/text.h"
#include "mpi/util/cvars.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    BUFFER_SIZE_MAX = 1 << 30
};

/* In the order of enum merging. */
static const char *const switches[] = {"automatic", "enable", "disable", NULL};
static const char *const truths[] = {"true", "false", NULL};

struct hints hints_initial(int node_count)
{
    return (struct hints){
        .merge = {MERGING_AUTOMATIC, cvars.io_buffer_size, node_count},
        .read_buffer_size = cvars.io_buffer_size,
        .write_buffer_size = cvars.io_buffer_size,
        .sieves = true,
        .permissions = 0666,
    };
}

static void read_number(struct info *info, const char *key, int most, int *number)
{
    char *text = info_get(info, key);
    uint32_t value;
    if (text_to_number(text, INT_MAX, &value) && value > 0)
        *number = (int)value < most ? (int)value : most;
    free(text);
}

/* The index among CHOICES, or -1. */
static int read_choice(struct info *info, const char *key, const char *const *choices)
{
    char *text = info_get(info, key);
    int found = -1;
    for (int i = 0; text && choices[i]; i++)
        if (strcmp(text, choices[i]) == 0)
            found = i;
    free(text);
    return found;
}

static void read_permissions(struct info *info, mode_t *permissions)
{
    char *text = info_get(info, "file_perm");
    char *end;
    unsigned long value = text ? strtoul(text, &end, 8) : 0;
    if (text && *text && !*end && value <= 0777)
        *permissions = (mode_t)value;
    free(text);
}

void hints_apply(struct hints *hints, struct info *info, int rank_count)
{
    read_number(info, "cb_buffer_size", BUFFER_SIZE_MAX, &hints->merge.block_size);
    read_number(info, "cb_nodes", rank_count, &hints->merge.aggregator_count);
    read_number(info, "ind_rd_buffer_size", BUFFER_SIZE_MAX, &hints->read_buffer_size);
    read_number(info, "ind_wr_buffer_size", BUFFER_SIZE_MAX, &hints->write_buffer_size);
    read_permissions(info, &hints->permissions);

    int choice = read_choice(info, "collective_buffering", truths);
    if (choice >= 0)
        hints->merge.merging = choice == 0 ? MERGING_AUTOMATIC : MERGING_NEVER;
    choice = read_choice(info, "romio_cb_write", switches);
    if (choice >= 0)
        hints->merge.merging = (enum merging)choice;
    choice = read_choice(info, "romio_ds_read", switches);
    if (choice >= 0)
        hints->sieves = choice != MERGING_NEVER;
}

void hints_describe(const struct hints *hints, struct info *info)
{
    info_set_number(info, "cb_buffer_size", hints->merge.block_size);
    info_set_number(info, "cb_nodes", hints->merge.aggregator_count);
    info_set_number(info, "ind_rd_buffer_size", hints->read_buffer_size);
    info_set_number(info, "ind_wr_buffer_size", hints->write_buffer_size);
    info_set(info, "collective_buffering", truths[hints->merge.merging == MERGING_NEVER]);
    info_set(info, "romio_cb_write", switches[hints->merge.merging]);
    info_set(info, "romio_ds_read", hints->sieves ? "automatic" : "disable");
}
