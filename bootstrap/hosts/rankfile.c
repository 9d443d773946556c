#include "bootstrap/hosts/rankfile.h"

#include "base/memory.h"
#include "base/text.h"
#include "bootstrap/hosts/textfile.h"

#include <stdlib.h>
#include <string.h>

#define EXAMPLE "'rank 0=node1 slot=1:0-2'"

enum {
    SLOT_LIST_LENGTH_MAX = 4096,
};

struct rank_line {
    uint32_t rank;
    size_t line;
    char *host;
    char *slots;
};

/* In the file's order, so that a large rank number costs no memory. */
struct rank_lines {
    struct rank_line *items;
    size_t count;
};

static int check_host(const char *host, struct error *err)
{
    uint32_t index;
    if (strncasecmp(host, "+n", 2) == 0 && text_to_number(host + 2, HOSTS_MAX - 1, &index))
        return 0;
    /* With the slots given here, a count after the name fails too. */
    struct host_options options = {.has_slots = true, .slots = 1};
    struct hostlist list = {0};
    bool valid =
        *host && !strpbrk(host, "[,") && hostlist_add(&list, bytes_of(host), options, err) == 0;
    hostlist_free(&list);
    return valid ? 0
                 : error_set(err, "'%s' is not the name of one host",
                             text_excerpt(bytes_of(host)).text);
}

static int parse_line(void *context, char *line, size_t number, struct error *err)
{
    const char *keyword = strsep(&line, " ");
    const char *rank = strsep(&line, "=");
    char *host = strsep(&line, " ");
    const char *setting = strsep(&line, "=");
    const char *slots = line;
    if (!slots || strcasecmp(keyword, "rank") != 0 ||
        (strcasecmp(setting, "slot") != 0 && strcasecmp(setting, "slots") != 0))
        return error_set(err, "a line must look like " EXAMPLE);

    struct rank_line entry = {.line = number};
    if (!text_to_number(rank, SLOTS_MAX - 1, &entry.rank))
        return error_set(err, "'%s' is not a rank", text_excerpt(bytes_of(rank)).text);
    if (check_host(host, err) < 0)
        return -1;
    size_t len = strlen(slots);
    if (len == 0 || len > SLOT_LIST_LENGTH_MAX || strspn(slots, "0123456789-,:;*") < len)
        return error_set(err, "'%s' is not a list of cores such as 0-3, 1:0-2 or 0:*",
                         text_excerpt(bytes_of(slots)).text);

    if (host[0] == '+')
        host[1] = 'n';
    entry.host = text_copy(host);
    entry.slots = text_copy(slots);
    struct rank_lines *entries = context;
    entries->items = memory_grow(entries->items, entries->count, sizeof *entries->items);
    entries->items[entries->count++] = entry;
    return 0;
}

static int compare_entries(const void *left, const void *right)
{
    const struct rank_line *a = left;
    const struct rank_line *b = right;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->line > b->line) - (a->line < b->line);
}

static int sort_and_check(struct rank_lines *entries, const char *path, struct error *err)
{
    if (entries->count == 0)
        return error_set(err, "%s names no rank; a line looks like " EXAMPLE, path);
    qsort(entries->items, entries->count, sizeof *entries->items, compare_entries);
    for (size_t rank = 0; rank < entries->count; rank++) {
        const struct rank_line *entry = &entries->items[rank];
        if (entry->rank < rank)
            return error_set(err, "%s:%zu: rank %u is given twice, first on line %zu", path,
                             entry->line, entry->rank, entries->items[rank - 1].line);
        if (entry->rank > rank)
            return error_set(err, "%s:%zu: rank %u is given, but rank %zu is not", path,
                             entry->line, entry->rank, rank);
    }
    return 0;
}

int rankfile_parse(struct rankfile *file, struct bytes text, const char *path, struct error *err)
{
    struct rank_lines entries = {0};
    int result = textfile_parse(text, path, parse_line, &entries, err);
    if (result == 0)
        result = sort_and_check(&entries, path, err);
    for (size_t i = 0; i < entries.count; i++) {
        strings_adopt(&file->hosts, entries.items[i].host);
        strings_adopt(&file->slots, entries.items[i].slots);
    }
    free(entries.items);
    if (result < 0)
        rankfile_free(file);
    return result;
}

int rankfile_read(struct rankfile *file, const char *path, struct error *err)
{
    struct buffer text = {0};
    int result = textfile_read(&text, path, "rank file", err);
    if (result == 0)
        result = rankfile_parse(file, buffer_bytes(&text), path, err);
    buffer_free(&text);
    return result;
}

void rankfile_free(struct rankfile *file)
{
    strings_free(&file->hosts);
    strings_free(&file->slots);
}
