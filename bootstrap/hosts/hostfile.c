#include "bootstrap/hosts/hostfile.h"

#include "base/memory.h"
#include "base/table.h"
#include "base/text.h"
#include "bootstrap/hosts/textfile.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* What all lines for one host say together, wherever they stand. */
struct host_summary {
    const char *binding; /* borrowed from one of its entries */
    bool has_limit;
    uint64_t ceiling;
};

struct hostfile_reader {
    struct hostlist *list;
    struct table summaries; /* only of hosts that have a binding or max_slots */
    struct buffer key;
};

static struct host_summary *find_summary(struct hostfile_reader *reader, const struct host *host)
{
    buffer_resize(&reader->key, 0);
    hostlist_write_login(host, &reader->key);
    return table_get(&reader->summaries, buffer_bytes(&reader->key));
}

static int summarize(struct hostfile_reader *reader, const struct host *host, struct error *err)
{
    if (!host->binding && !host->max_slots)
        return 0;
    struct host_summary *summary = find_summary(reader, host);
    if (!summary) {
        summary = memory_zeroed(1, sizeof *summary);
        table_put(&reader->summaries, buffer_bytes(&reader->key), summary);
    }
    summary->has_limit |= host->max_slots > 0;
    if (!summary->binding)
        summary->binding = host->binding;
    else if (host->binding && strcasecmp(host->binding, summary->binding) != 0)
        return error_set(err, "%s already has another binding", host->name);
    return 0;
}

static void apply_summaries(struct hostfile_reader *reader)
{
    struct hostlist *list = reader->list;
    for (size_t i = 0; i < list->count; i++) {
        struct host_summary *summary = find_summary(reader, &list->hosts[i]);
        if (summary)
            summary->ceiling += hostlist_ceiling(&list->hosts[i]);
    }
    for (size_t i = 0; i < list->count; i++) {
        struct host *host = &list->hosts[i];
        const struct host_summary *summary = find_summary(reader, host);
        if (summary && summary->has_limit)
            host->max_slots = (uint32_t)MIN(summary->ceiling, SLOTS_MAX);
        if (summary && summary->binding && !host->binding)
            host->binding = text_copy(summary->binding);
    }
}

static int set_slots(struct host_options *options, const char *value, struct error *err)
{
    if (options->has_slots)
        return error_set(err, "the slots are given twice");
    options->has_slots = true;
    return hostlist_parse_slots(bytes_of(value), &options->slots, err);
}

static int set_binding(struct host_options *options, const char *value, struct error *err)
{
    if (options->binding)
        return error_set(err, "the binding is given twice");
    if (*value == '\0' || strlen(value) > HOST_BINDING_LENGTH_MAX)
        return error_set(err, "a binding has 1 to %d characters", HOST_BINDING_LENGTH_MAX);
    options->binding = value;
    return 0;
}

static int parse_option(char *word, struct host_options *options, struct error *err)
{
    char *value = strchr(word, '=');
    if (!value && isdigit((unsigned char)word[0]) && !strchr(word, '.'))
        return set_slots(options, word, err);
    if (!value)
        return error_set(err, "cannot tell what '%s' means; put each host on a line of its own",
                         text_excerpt(bytes_of(word)).text);
    *value++ = '\0';
    if (strcasecmp(word, "slots") == 0 || strcasecmp(word, "cpu") == 0)
        return set_slots(options, value, err);
    if (strcasecmp(word, "max_slots") == 0 || strcasecmp(word, "max-slots") == 0)
        return hostlist_parse_slots(bytes_of(value), &options->max_slots, err);
    if (strcasecmp(word, "user") == 0) {
        options->user = value;
        return 0;
    }
    if (strcasecmp(word, "binding") == 0)
        return set_binding(options, value, err);
    if (strcasecmp(word, "ifhn") == 0) /* the address of a channel that we do not have */
        return 0;
    return error_set(err, "unknown setting '%s'; known are slots, max_slots, user and binding",
                     text_excerpt(bytes_of(word)).text);
}

static int parse_line(void *context, char *line, size_t number UNUSED, struct error *err)
{
    const char *hosts = strsep(&line, " ");
    struct host_options options = {.bare = BARE_IN_FILE};
    while (line) {
        if (parse_option(strsep(&line, " "), &options, err) < 0)
            return -1;
    }
    struct hostfile_reader *reader = context;
    struct hostlist *list = reader->list;
    size_t first = list->count > 0 ? list->count - 1 : 0; /* the line may add to the last entry */
    int result = hostlist_add(list, bytes_of(hosts), options, err);
    for (size_t i = first; i < list->count && result == 0; i++)
        result = summarize(reader, &list->hosts[i], err);
    return result;
}

int hostfile_parse(struct hostlist *list, struct bytes text, const char *path, struct error *err)
{
    struct hostfile_reader reader = {.list = list};
    int result = textfile_parse(text, path, parse_line, &reader, err);
    if (result == 0 && reader.summaries.count > 0)
        apply_summaries(&reader);
    table_free(&reader.summaries, free);
    buffer_free(&reader.key);
    if (result == 0 && list->count == 0)
        return error_set(err, "%s names no host with a slot", path);
    return result;
}

int hostfile_read(struct hostlist *list, const char *path, struct error *err)
{
    struct buffer text = {0};
    int result = textfile_read(&text, path, "hostfile", err);
    if (result == 0)
        result = hostfile_parse(list, buffer_bytes(&text), path, err);
    buffer_free(&text);
    return result;
}
