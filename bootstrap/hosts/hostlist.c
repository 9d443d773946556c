#include "bootstrap/hosts/hostlist.h"

#include "base/memory.h"
#include "base/table.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Hosts that are left out or merged never reach HOSTS_MAX, so the work needs a limit of its own. It
 * is counted in the numbers that ranges give, and in the characters that are read to find them. */
enum {
    RANGE_WORK_MAX = 4 * HOSTS_MAX
};

/* One entry of a list while its ranges are expanded. */
struct expansion {
    struct hostlist *list;
    struct host_options options;
    struct buffer name; /* as far as it is known */
};

static bool same_login(const struct host *host, const char *name, const char *user)
{
    return strcasecmp(host->name, name) == 0 &&
           text_equal(host->user ? host->user : "", user ? user : "");
}

void hostlist_write_login(const struct host *host, struct buffer *out)
{
    buffer_printf(out, "%s@", host->user ? host->user : "");
    for (const char *c = host->name; *c; c++)
        buffer_append_char(out, (char)tolower((unsigned char)*c));
}

static uint32_t add_slots(uint32_t a, uint32_t b)
{
    return a + b < SLOTS_MAX ? a + b : SLOTS_MAX;
}

static int too_many_hosts(struct error *err)
{
    return error_set(err, "more than %d hosts, which is the limit", HOSTS_MAX);
}

uint32_t hostlist_ceiling(const struct host *host)
{
    return host->max_slots ? host->max_slots : host->slots;
}

static int add_to_host(struct host *host, uint32_t slots, const struct host_options *options,
                       struct error *err)
{
    if (options->binding && host->binding && strcasecmp(options->binding, host->binding) != 0)
        return error_set(err, "it already has another binding");
    if (options->binding && !host->binding)
        host->binding = text_copy(options->binding);
    if (host->max_slots || options->max_slots)
        host->max_slots =
            add_slots(hostlist_ceiling(host), options->max_slots ? options->max_slots : slots);
    host->slots = add_slots(host->slots, slots);
    host->bare = NOT_BARE;
    return 0;
}

static int add_host(struct expansion *expansion, struct error *err)
{
    struct hostlist *list = expansion->list;
    const struct host_options *options = &expansion->options;
    const char *name = buffer_text(&expansion->name);
    uint32_t slots = options->has_slots ? options->slots : 1;
    if (options->max_slots && slots > options->max_slots)
        return error_set(err, "slots is above max_slots");
    if (slots == 0)
        return 0;

    struct host *last = list->count ? &list->hosts[list->count - 1] : NULL;
    if (last && same_login(last, name, options->user))
        return add_to_host(last, slots, options, err);
    if (list->count == HOSTS_MAX)
        return too_many_hosts(err);
    list->hosts = memory_grow(list->hosts, list->count, sizeof *list->hosts);
    list->hosts[list->count++] = (struct host){
        .name = text_copy(name),
        .user = options->user ? text_copy(options->user) : NULL,
        .binding = options->binding ? text_copy(options->binding) : NULL,
        .slots = slots,
        .max_slots = options->max_slots,
        .bare = options->has_slots ? NOT_BARE : options->bare,
    };
    return 0;
}

static bool is_made_of(struct bytes text, const char *punctuation)
{
    for (size_t i = 0; i < text.len; i++) {
        unsigned char c = (unsigned char)text.data[i];
        if (!isalnum(c) && (c == '\0' || !strchr(punctuation, c)))
            return false;
    }
    return true;
}

static bool is_word(struct bytes text, const char *punctuation)
{
    return text.len > 0 && text.data[0] != '-' && is_made_of(text, punctuation);
}

static int expand(struct expansion *expansion, struct bytes pattern, struct error *err);

/* Expands one RANGE, such as "08-10", and then REST after each of its numbers. */
static int expand_range(struct expansion *expansion, struct bytes range, struct bytes rest,
                        struct error *err)
{
    uint32_t first;
    uint32_t last;
    if (!bytes_to_range(range, UINT32_MAX, &first, &last))
        return error_set(err, "'%s' is not a range such as 01-16", text_excerpt(range).text);
    if (last - first >= HOSTS_MAX)
        return too_many_hosts(err);
    expansion->list->range_work += range.len + (last - first) + 1;
    if (expansion->list->range_work > RANGE_WORK_MAX)
        return error_set(err,
                         "the ranges of this list give more than %d numbers, which is the limit",
                         RANGE_WORK_MAX);

    int width = (int)bytes_split(&range, '-').len;
    size_t known = expansion->name.len;
    for (uint64_t number = first; number <= last; number++) {
        buffer_resize(&expansion->name, known);
        buffer_printf(&expansion->name, "%0*u", width, (unsigned)number);
        if (expand(expansion, rest, err) < 0)
            return -1;
    }
    buffer_resize(&expansion->name, known);
    return 0;
}

static int expand(struct expansion *expansion, struct bytes pattern, struct error *err)
{
    struct bytes rest = pattern;
    struct bytes literal = bytes_split(&rest, '[');
    if (!is_made_of(literal, "._-"))
        return error_set(err, "a host name has only letters, digits, '.', '-' and '_'");
    buffer_append(&expansion->name, literal);
    if (expansion->name.len > HOST_NAME_LENGTH_MAX)
        return error_set(err, "a host name has at most %d characters", HOST_NAME_LENGTH_MAX);
    if (literal.len == pattern.len)
        return add_host(expansion, err);

    if (!memchr(rest.data, ']', rest.len))
        return error_set(err, "a '[' is not closed");
    struct bytes ranges = bytes_split(&rest, ']');
    do {
        if (expand_range(expansion, bytes_split(&ranges, ','), rest, err) < 0)
            return -1;
    } while (ranges.len > 0);
    return 0;
}

static bool is_ipv6_address(struct bytes text)
{
    struct bytes zone = text;
    char *address = text_from_bytes(bytes_split(&zone, '%'));
    struct in6_addr parsed;
    bool valid = inet_pton(AF_INET6, address, &parsed) == 1;
    free(address);
    return valid && text.len <= HOST_NAME_LENGTH_MAX && is_made_of(text, ":.%_-");
}

int hostlist_parse_slots(struct bytes text, uint32_t *slots, struct error *err)
{
    if (bytes_to_number(text, SLOTS_MAX, slots))
        return 0;
    return error_set(err, "'%s' is not a number of slots from 0 to %d", text_excerpt(text).text,
                     SLOTS_MAX);
}

/* Takes ":SLOTS" off the end of *HOST, if it is there. */
static int take_slots(struct bytes *host, struct host_options *options, struct error *err)
{
    const char *colon = memrchr(host->data, ':', host->len);
    if (!colon || host->data[host->len - 1] == ']' || is_ipv6_address(*host))
        return 0;
    if (options->has_slots)
        return error_set(err, "its slots are given twice");
    size_t name_len = (size_t)(colon - host->data);
    struct bytes slots = bytes_after(*host, name_len + 1);
    host->len = name_len;
    options->has_slots = true;
    return hostlist_parse_slots(slots, &options->slots, err);
}

static int add_hosts(struct expansion *expansion, struct bytes host, struct error *err)
{
    if (take_slots(&host, &expansion->options, err) < 0)
        return -1;
    if (host.len == 0 || host.data[0] == '-')
        return error_set(err, "a host name must not be empty or start with '-'");
    bool bracketed = host.data[0] == '[' && host.data[host.len - 1] == ']';
    struct bytes address = bracketed ? (struct bytes){host.data + 1, host.len - 2} : host;
    if (!is_ipv6_address(address))
        return expand(expansion, host, err);
    buffer_append(&expansion->name, address);
    return add_host(expansion, err);
}

static int add_entry(struct hostlist *list, struct bytes entry, struct host_options options,
                     struct error *err)
{
    /* The last '@', since a directory service may put one in a user name. */
    const char *at = memrchr(entry.data, '@', entry.len);
    if (at && options.user)
        return error_set(err, "its user is given twice");
    struct bytes user = bytes_of(options.user ? options.user : "");
    if (at) {
        user = (struct bytes){entry.data, (size_t)(at - entry.data)};
        entry = bytes_after(entry, user.len + 1);
    }
    if ((at || options.user) && (!is_word(user, "._-@") || user.len > HOST_NAME_LENGTH_MAX))
        return error_set(err, "'%s' is not a user name", text_excerpt(user).text);

    char *user_name = text_from_bytes(user);
    options.user = user.len ? user_name : NULL;
    struct expansion expansion = {.list = list, .options = options};
    int result = add_hosts(&expansion, entry, err);
    buffer_free(&expansion.name);
    free(user_name);
    return result;
}

/* Takes the text up to the first comma outside brackets, without the spaces around it. */
static struct bytes next_entry(struct bytes *rest)
{
    size_t len = 0;
    for (bool in_brackets = false; len < rest->len; len++) {
        char c = rest->data[len];
        if (c == ',' && !in_brackets)
            break;
        in_brackets = c == '[' || (in_brackets && c != ']');
    }
    struct bytes entry = {rest->data, len};
    *rest = bytes_after(*rest, len < rest->len ? len + 1 : len);
    return bytes_trim(entry);
}

int hostlist_add(struct hostlist *list, struct bytes text, struct host_options options,
                 struct error *err)
{
    while (text.len > 0) {
        struct bytes entry = next_entry(&text);
        if (entry.len > 0 && add_entry(list, entry, options, err) < 0)
            return error_prefix(err, "bad host '%s'", text_excerpt(entry).text);
    }
    return 0;
}

int hostlist_parse(struct hostlist *list, const char *text, struct error *err)
{
    if (hostlist_add(list, bytes_of(text), (struct host_options){.bare = BARE_IN_LIST}, err) < 0)
        return -1;
    return list->count > 0 ? 0 : error_set(err, "the host list names no host with a slot");
}

void hostlist_merge_repeats(struct hostlist *list)
{
    struct table firsts = {0};
    struct buffer login = {0};
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        struct host *host = &list->hosts[i];
        buffer_resize(&login, 0);
        hostlist_write_login(host, &login);
        struct host *first = table_get(&firsts, buffer_bytes(&login));
        if (first) {
            first->slots = add_slots(first->slots, host->slots);
            first->bare = NOT_BARE;
            hostlist_free_host(host);
        } else {
            list->hosts[kept] = *host;
            table_put(&firsts, buffer_bytes(&login), &list->hosts[kept++]);
        }
    }
    list->count = kept;
    table_free(&firsts, NULL);
    buffer_free(&login);
}

void hostlist_copy(struct hostlist *list, const struct hostlist *original)
{
    for (size_t i = 0; i < original->count; i++) {
        struct host host = original->hosts[i];
        host.name = text_copy(host.name);
        host.user = host.user ? text_copy(host.user) : NULL;
        host.binding = host.binding ? text_copy(host.binding) : NULL;
        list->hosts = memory_grow(list->hosts, list->count, sizeof host);
        list->hosts[list->count++] = host;
    }
}

void hostlist_free_host(struct host *host)
{
    free(host->name);
    free(host->user);
    free(host->binding);
}

void hostlist_free(struct hostlist *list)
{
    for (size_t i = 0; i < list->count; i++)
        hostlist_free_host(&list->hosts[i]);
    free(list->hosts);
    *list = (struct hostlist){0};
}
