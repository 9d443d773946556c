#include "bootstrap/hostfile.h"

#include "base/text.h"
#include "bootstrap/textfile.h"

#include <ctype.h>
#include <string.h>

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

static int parse_line(void *list, char *line, size_t number UNUSED, struct error *err)
{
    const char *hosts = strsep(&line, " ");
    struct host_options options = {0};
    while (line) {
        if (parse_option(strsep(&line, " "), &options, err) < 0)
            return -1;
    }
    if (options.has_slots && options.max_slots && options.slots > options.max_slots)
        return error_set(err, "slots is above max_slots");
    return hostlist_add(list, bytes_of(hosts), options, err);
}

int hostfile_parse(struct hostlist *list, struct bytes text, const char *path, struct error *err)
{
    if (textfile_parse(text, path, parse_line, list, err) < 0)
        return -1;
    return list->count > 0 ? 0 : error_set(err, "%s names no host with a slot", path);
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
