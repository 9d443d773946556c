#include "mpiexec/placement/dry_run.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct dry_run_rank {
    char *cpus;
    char *gpus;
};

struct widths {
    int rank, host, cpus, gpus;
};

bool dry_run_table_add(struct dry_run_table *table, const struct job_spec *spec, uint32_t rank,
                       const char *cpus, const char *gpus)
{
    if (!table->ranks) {
        table->size = spec->map.size;
        table->ranks = memory_zeroed(table->size, sizeof *table->ranks);
    }
    if (rank >= table->size || table->ranks[rank].cpus)
        return false;
    table->ranks[rank] = (struct dry_run_rank){text_copy(cpus), text_copy(gpus)};
    return ++table->known == table->size;
}

static const char *cpus_of(const struct dry_run_table *table, uint32_t rank)
{
    return table->ranks && *table->ranks[rank].cpus ? table->ranks[rank].cpus : "unbound";
}

static const char *gpus_of(const struct dry_run_table *table, uint32_t rank)
{
    return table->ranks && *table->ranks[rank].gpus ? table->ranks[rank].gpus : "-";
}

static struct widths measure(const struct dry_run_table *table, const struct job_spec *spec)
{
    const int heading = 4;
    struct widths widths = {MAX(heading, snprintf(NULL, 0, "%u", spec->map.size - 1)), heading,
                            heading, heading};
    for (uint32_t node = 0; node < spec->node_names.count; node++) {
        char *name = namelist_name(&spec->node_names, node);
        widths.host = MAX(widths.host, (int)strlen(name));
        free(name);
    }
    for (uint32_t rank = 0; rank < spec->map.size; rank++) {
        widths.cpus = MAX(widths.cpus, (int)strlen(cpus_of(table, rank)));
        widths.gpus = MAX(widths.gpus, (int)strlen(gpus_of(table, rank)));
    }
    return widths;
}

static bool is_plain(const char *word)
{
    const char *c = word;
    while (*c && (!isascii(*c) || isalnum(*c) || strchr("/._-+=:,@%", *c)))
        c++;
    return c > word && !*c;
}

/* As it would be typed, but on one line. */
static void write_command(const struct strings *argv, struct buffer *out)
{
    for (size_t i = 0; i < argv->count; i++) {
        const char *word = argv->items[i];
        const char *quote = is_plain(word) ? "" : "'";
        buffer_printf(out, " %s", quote);
        for (; *word; word++) {
            if (*word == '\'')
                buffer_printf(out, "'\\''");
            else
                buffer_append_char(out, (char)(iscntrl((unsigned char)*word) ? '?' : *word));
        }
        buffer_printf(out, "%s", quote);
    }
}

void dry_run_table_write(const struct dry_run_table *table, const struct job_spec *spec,
                         struct buffer *out)
{
    struct widths widths = measure(table, spec);
    buffer_printf(out, "%*s  %-*s  local  %-*s  %-*s  command\n", widths.rank, "rank", widths.host,
                  "host", widths.cpus, "CPUs", widths.gpus, "GPUs");
    uint32_t *local_ranks = memory_zeroed(spec->node_names.count, sizeof *local_ranks);
    for (uint32_t rank = 0; rank < spec->map.size; rank++) {
        uint32_t node = rankmap_node_of(&spec->map, rank);
        char *name = namelist_name(&spec->node_names, node);
        buffer_printf(out, "%*u  %-*s  %5u  %-*s  %-*s ", widths.rank, rank, widths.host, name,
                      local_ranks[node]++, widths.cpus, cpus_of(table, rank), widths.gpus,
                      gpus_of(table, rank));
        free(name);
        write_command(&spec->apps[job_spec_appnum(spec, rank)].argv, out);
        buffer_append_char(out, '\n');
    }
    free(local_ranks);
}

void dry_run_table_free(struct dry_run_table *table)
{
    for (uint32_t rank = 0; rank < table->size; rank++) {
        free(table->ranks[rank].cpus);
        free(table->ranks[rank].gpus);
    }
    free(table->ranks);
}
