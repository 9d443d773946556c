#include "bootstrap/proxy_args.h"

#include "base/memory.h"
#include "base/text.h"

#include <string.h>

static const struct {
    const char *option;
    size_t offset;
} fields[] = {
    {"--connect", offsetof(struct proxy_args, address)},
    {"--name", offsetof(struct proxy_args, name)},
    {"--munge", offsetof(struct proxy_args, credential)},
    {"--secret-file", offsetof(struct proxy_args, secret_file)},
    {"--iface", offsetof(struct proxy_args, interface)},
    {"--ports", offsetof(struct proxy_args, ports)},
    {"--seconds", offsetof(struct proxy_args, seconds)},
};

static const char **field_of(const struct proxy_args *proxy_args, size_t index)
{
    return (const char **)((const char *)proxy_args + fields[index].offset);
}

void proxy_args_write(const struct proxy_args *proxy_args, struct strings *argv)
{
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (*field_of(proxy_args, i)) {
            strings_add(argv, fields[i].option);
            strings_add(argv, *field_of(proxy_args, i));
        }
    }
}

bool proxy_args_read(struct proxy_args *proxy_args, char *const *options)
{
    *proxy_args = (struct proxy_args){0};
    for (; *options; options += 2) {
        size_t i = 0;
        while (i < COUNT_OF(fields) && !text_equal(fields[i].option, *options))
            i++;
        if (i == COUNT_OF(fields) || !options[1])
            return false;
        *field_of(proxy_args, i) = options[1];
    }
    return proxy_args->address;
}
