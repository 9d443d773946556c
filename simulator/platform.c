#include "simulator/platform.h"

#include "base/memory.h"
#include "base/table.h"
#include "base/text.h"
#include "simulator/shape.h"
#include "simulator/units.h"

#include <stddef.h>
#include <string.h>

enum {
    AFFIX_MAX = 100,
    CORES_MAX = 1 << 16,
    USUAL_BUFFERED_BELOW = 65536,
};

struct reader {
    struct platform *platform;
    bool is_in_config;
};

static const struct {
    const char *name;
    enum quantity quantity;
    size_t offset;
} numbers[] = {
    {"speed", QUANTITY_SPEED, offsetof(struct platform, speed)},
    {"bw", QUANTITY_BANDWIDTH, offsetof(struct platform, link.bandwidth)},
    {"lat", QUANTITY_TIME, offsetof(struct platform, link.latency)},
    {"bb_bw", QUANTITY_BANDWIDTH, offsetof(struct platform, backbone.bandwidth)},
    {"bb_lat", QUANTITY_TIME, offsetof(struct platform, backbone.latency)},
    {"loopback_bw", QUANTITY_BANDWIDTH, offsetof(struct platform, loopback.bandwidth)},
    {"loopback_lat", QUANTITY_TIME, offsetof(struct platform, loopback.latency)},
    {"limiter_link", QUANTITY_BANDWIDTH, offsetof(struct platform, limiter.bandwidth)},
};

static const char *find_attribute(const char **attributes, const char *name, const char *otherwise)
{
    for (; *attributes; attributes += 2)
        if (text_equal(attributes[0], name))
            return attributes[1];
    return otherwise;
}

static int parse_sharing(const char *text, enum link_sharing *sharing, struct error *err)
{
    if (text_equal(text, "SPLITDUPLEX") || text_equal(text, "FULLDUPLEX"))
        *sharing = SHARING_SPLIT;
    else if (text_equal(text, "SHARED"))
        *sharing = SHARING_JOINT;
    else if (text_equal(text, "FATPIPE"))
        *sharing = SHARING_FAT_PIPE;
    else
        return error_set(err, "'%s' is not modelled", text_excerpt(bytes_of(text)).text);
    return 0;
}

static int parse_count(const char *text, uint32_t least, uint32_t most, uint32_t *count,
                       struct error *err)
{
    if (text_to_number(text, most, count) && *count >= least)
        return 0;
    return error_set(err, "'%s' is not a whole number from %u to %u",
                     text_excerpt(bytes_of(text)).text, least, most);
}

static int read_attribute(struct platform *platform, const char *name, const char *value,
                          struct error *err)
{
    static const char *const read_elsewhere[] = {
        "id", "router_id", "prefix", "suffix", "radical", "topology", "topo_parameters", NULL,
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (text_equal(name, numbers[i].name))
            return units_parse(value, numbers[i].quantity,
                               (double *)((char *)platform + numbers[i].offset), err);
    if (text_equal(name, "core"))
        return parse_count(value, 1, CORES_MAX, &platform->cores, err);
    if (text_equal(name, "sharing_policy"))
        return parse_sharing(value, &platform->link.sharing, err);
    if (text_equal(name, "bb_sharing_policy"))
        return parse_sharing(value, &platform->backbone.sharing, err);
    return text_is_among(name, read_elsewhere) ? 0 : error_set(err, "it is not modelled");
}

static int name_hosts(struct strings *hosts, const char **attributes, struct error *err)
{
    const char *prefix = find_attribute(attributes, "prefix", "");
    const char *suffix = find_attribute(attributes, "suffix", "");
    if (strlen(prefix) > AFFIX_MAX || strlen(suffix) > AFFIX_MAX)
        return error_set(err, "a prefix or suffix has at most %d characters", AFFIX_MAX);
    struct bytes rest = bytes_of(find_attribute(attributes, "radical", ""));
    struct table seen = {0};
    int result = 0;
    do {
        struct bytes range = bytes_trim(bytes_split(&rest, ','));
        uint32_t first = 0;
        uint32_t last = 0;
        if (!bytes_to_range(range, INT32_MAX, &first, &last))
            result = error_set(err, "radical: '%s' is not a number or a range such as 0-63",
                               text_excerpt(range).text);
        else if (hosts->count + (last - first) >= PLATFORM_HOSTS_MAX)
            result = error_set(err, "radical: the limit is %d hosts", PLATFORM_HOSTS_MAX);
        for (uint32_t number = first; number <= last && result == 0; number++) {
            if (table_put(&seen, KEY_OF(number), hosts))
                result = error_set(err, "radical: %u comes twice", number);
            strings_adopt(hosts, text_format("%s%u%s", prefix, number, suffix));
        }
    } while (rest.len > 0 && result == 0);
    table_free(&seen, NULL);
    return result;
}

static int check_links(const struct platform *platform, struct error *err)
{
    if (platform->backbone.latency > 0 && platform->backbone.bandwidth == 0)
        return error_set(err, "bb_lat needs bb_bw");
    if (platform->loopback.latency > 0 && platform->loopback.bandwidth == 0)
        return error_set(err, "loopback_lat needs loopback_bw");
    if (platform->backbone.sharing == SHARING_SPLIT)
        return error_set(err, "bb_sharing_policy is SHARED or FATPIPE");
    if (platform->shape != SHAPE_FLAT && platform->backbone.bandwidth > 0)
        return error_set(err, "bb_bw is modelled only in a FLAT cluster");
    return 0;
}

static int read_cluster(struct platform *platform, const char **attributes, struct error *err)
{
    static const char *const required[] = {"radical", "speed", "bw", "lat"};
    if (platform->hosts.count > 0)
        return error_set(err, "a second <cluster> is not modelled");
    for (size_t i = 0; i < COUNT_OF(required); i++)
        if (!find_attribute(attributes, required[i], NULL))
            return error_set(err, "<cluster> lacks the attribute %s", required[i]);
    for (const char **pair = attributes; *pair; pair += 2)
        if (read_attribute(platform, pair[0], pair[1], err) < 0)
            return error_prefix(err, "the attribute %s", text_excerpt(bytes_of(pair[0])).text);
    if (name_hosts(&platform->hosts, attributes, err) < 0 ||
        shape_parse(platform, find_attribute(attributes, "topology", "FLAT"),
                    find_attribute(attributes, "topo_parameters", ""), err) < 0)
        return -1;
    return check_links(platform, err);
}

static int apply_setting(struct platform *platform, const char *id, const char *value,
                         struct error *err)
{
    if (text_equal(id, "smpi/async-small-thresh"))
        return parse_count(value, 0, INT32_MAX, &platform->eager_below, err);
    if (text_equal(id, "smpi/send-is-detached-thresh"))
        return parse_count(value, 0, INT32_MAX, &platform->buffered_below, err);
    if (text_equal(id, "smpi/host-speed"))
        return units_parse(value, QUANTITY_SPEED, &platform->real_speed, err);
    if (text_equal(id, "network/model") && text_equal(value, "SMPI"))
        return 0;
    if (text_equal(id, "smpi/simulate-computation") || text_equal(id, "smpi/cpu-threshold"))
        return error_set(err, "it is not modelled; use --simulate-cpu");
    return error_set(err, "it is not modelled");
}

/* Outside <config>, a <prop> is a note for programs that use SimGrid's own interface. */
static int read_property(const struct reader *reader, const char **attributes, struct error *err)
{
    const char *id = find_attribute(attributes, "id", "");
    const char *value = find_attribute(attributes, "value", "");
    if (reader->is_in_config && apply_setting(reader->platform, id, value, err) < 0)
        return error_prefix(err, "the setting %s", text_excerpt(bytes_of(id)).text);
    return 0;
}

static int visit(void *arg, int depth, const char *name, const char **attributes, struct error *err)
{
    struct reader *reader = arg;
    if (depth == 0 && !text_equal(name, "platform"))
        return error_set(err, "the outermost element is not <platform>");
    if (depth == 1)
        reader->is_in_config = text_equal(name, "config");
    if (text_equal(name, "cluster"))
        return read_cluster(reader->platform, attributes, err);
    if (text_equal(name, "prop"))
        return read_property(reader, attributes, err);
    bool is_wrapper = text_equal(name, "zone") || text_equal(name, "AS");
    if (depth == 0 || is_wrapper || (depth == 1 && reader->is_in_config))
        return 0;
    return error_set(err, "<%s> is not modelled; a platform is one <cluster>",
                     text_excerpt(bytes_of(name)).text);
}

int platform_parse(struct platform *platform, struct bytes text, const struct xml_module *xml,
                   struct error *err)
{
    *platform = (struct platform){
        .cores = 1,
        .backbone.sharing = SHARING_JOINT,
        .limiter.sharing = SHARING_JOINT,
        .loopback.sharing = SHARING_FAT_PIPE,
        .buffered_below = USUAL_BUFFERED_BELOW,
    };
    if (text.len > PLATFORM_FILE_MAX)
        return error_set(err, "it is longer than %d bytes, which is the limit", PLATFORM_FILE_MAX);
    if (xml->parse(text, visit, &(struct reader){platform, false}, err) < 0)
        return -1;
    if (platform->eager_below > platform->buffered_below)
        return error_set(err, "smpi/async-small-thresh is above smpi/send-is-detached-thresh");
    return platform->hosts.count > 0 ? 0 : error_set(err, "it has no <cluster>");
}

void platform_free(struct platform *platform)
{
    strings_free(&platform->hosts);
}
