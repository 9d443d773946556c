/* The input is the attributes of a <cluster>, with NAME=VALUE on each line. */
#include "base/text.h"
#include "simulator/route.h"
#include "tests/fuzz/fuzz.h"

static int visit_lines(struct bytes text, xml_visitor *visit, void *arg, struct error *err)
{
    struct strings attributes = {0};
    strings_add_pair(&attributes, "id", "cluster");
    while (text.len > 0) {
        struct bytes line = bytes_split(&text, '\n');
        strings_adopt(&attributes, text_from_bytes(bytes_split(&line, '=')));
        strings_adopt(&attributes, text_from_bytes(line));
    }
    int result = visit(arg, 1, "cluster", (const char **)attributes.items, err);
    strings_free(&attributes);
    return result;
}

void fuzz_one(struct bytes input)
{
    struct platform platform;
    struct error err = {""};
    if (platform_parse(&platform, input, &(struct xml_module){visit_lines}, &err) == 0) {
        uint32_t count = (uint32_t)platform.hosts.count;
        struct link_route route;
        route_find(&platform, count / 2, count - 1, &route);
        REQUIRE(route.length > 0 || count / 2 == count - 1);
    } else {
        REQUIRE(err.text[0]);
    }
    platform_free(&platform);
}
