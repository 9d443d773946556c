#include "mpiexec/options/number_lists.h"

#include "base/memory.h"
#include "base/text.h"
#include "job/proc.h"
#include "pmi_wire/mapping.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

int number_lists_ranks(const char *text, struct idset *ranks, struct error *err)
{
    if (strcasecmp(text, "all") == 0)
        idset_add_range(ranks, (struct id_range){0, RANKS_MAX});
    else if (strcasecmp(text, "none") != 0 && !idset_parse(ranks, bytes_of(text), RANKS_MAX - 1))
        return error_set(err, "'%s' is not all, none, or ranks such as 0,4-7",
                         text_excerpt(bytes_of(text)).text);
    return 0;
}

int number_lists_rank_map(const char *text, struct strings *hosts, struct error *err)
{
    int *node_of = memory_zeroed(NODES_MAX + 1, sizeof *node_of);
    int count = mapping_read(text, NODES_MAX + 1, node_of, err);
    if (count > NODES_MAX)
        count = error_set(err, "more than %d ranks, which is its limit", NODES_MAX);
    for (int rank = 0; rank < count; rank++)
        strings_adopt(hosts, text_format("+n%d", node_of[rank]));
    free(node_of);
    return count < 0 ? error_prefix(err, "-rankmap") : 0;
}

struct series {
    uint32_t lowest;
    uint32_t highest;
    uint32_t step;
};

/* The MPI standard also allows one that counts down, as in "10:2:-2". */
static bool parse_series(struct bytes text, struct series *series)
{
    uint32_t from;
    if (!bytes_to_number(bytes_split(&text, ':'), RANKS_MAX, &from))
        return false;
    uint32_t to = from;
    if (text.len > 0 && !bytes_to_number(bytes_split(&text, ':'), RANKS_MAX, &to))
        return false;
    bool falls = text.len > 0 && text.data[0] == '-';
    uint32_t step = 1;
    if (text.len > 0 && !bytes_to_number(bytes_after(text, falls ? 1 : 0), RANKS_MAX, &step))
        return false;
    if (step == 0 || (falls ? to > from : to < from))
        return false;
    if (falls)
        *series = (struct series){to + (from - to) % step, from, step};
    else
        *series = (struct series){from, to, step};
    return true;
}

int number_lists_soft_size(const char *sizes, uint32_t *size, struct error *err)
{
    struct excerpt shown = text_excerpt(bytes_of(sizes));
    uint32_t most = *size ? *size : RANKS_MAX;
    *size = 0;
    for (struct bytes rest = bytes_of(sizes); rest.len > 0;) {
        struct series series;
        if (!parse_series(bytes_split(&rest, ','), &series))
            return error_set(err, "-soft: '%s' is not a list such as 1,2:16:2", shown.text);
        uint32_t last = MIN(series.highest, most);
        if (series.lowest <= last)
            *size = MAX(*size, last - (last - series.lowest) % series.step);
    }
    if (*size == 0)
        return error_set(err, "-soft %s allows no number of ranks up to %u", shown.text, most);
    return 0;
}
