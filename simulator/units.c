#include "simulator/units.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

struct unit {
    const char *name;
    double factor;
};

static const struct unit times[] = {
    {"", 1},       {"s", 1},  {"ms", 1e-3}, {"us", 1e-6}, {"ns", 1e-9},
    {"ps", 1e-12}, {"m", 60}, {"h", 3600},  {0},
};
static const struct unit bandwidths[] = {{"Bps", 1}, {"bps", 0.125}, {0}};
static const struct unit speeds[] = {{"f", 1}, {"flops", 1}, {0}};
static const struct unit prefixes[] = {
    {"", 1},       {"k", 1e3},     {"M", 1e6},     {"G", 1e9},     {"T", 1e12},
    {"P", 1e15},   {"Ki", 0x1p10}, {"Mi", 0x1p20}, {"Gi", 0x1p30}, {"Ti", 0x1p40},
    {"kilo", 1e3}, {"mega", 1e6},  {"giga", 1e9},  {"tera", 1e12}, {0},
};

static const struct {
    const struct unit *units;
    double least;
    double most;
    const char *example;
} quantities[] = {
    [QUANTITY_TIME] = {times, 0, 3600, "a time from 0 to 1h, such as 50us"},
    [QUANTITY_BANDWIDTH] = {bandwidths, 1, 1e18, "a bandwidth, such as 1.25GBps or 10Gbps"},
    [QUANTITY_SPEED] = {speeds, 1, 1e21, "a speed, such as 1Gf"},
};

/* -1 if there is no such unit. */
static double find_factor(const struct unit *units, const char *name)
{
    for (; units->name; units++)
        if (text_equal(units->name, name))
            return units->factor;
    return -1;
}

static double find_prefixed_factor(const struct unit *units, const char *name)
{
    for (const struct unit *prefix = prefixes; prefix->name; prefix++) {
        const char *rest = text_after(name, prefix->name);
        if (rest && find_factor(units, rest) > 0)
            return prefix->factor * find_factor(units, rest);
    }
    return *name ? -1 : 1;
}

int units_parse(const char *text, enum quantity quantity, double *value, struct error *err)
{
    char *unit;
    double number = strtod(text, &unit);
    const struct unit *units = quantities[quantity].units;
    double factor =
        quantity == QUANTITY_TIME ? find_factor(units, unit) : find_prefixed_factor(units, unit);
    *value = number * factor;
    if (unit > text && factor > 0 && *value >= quantities[quantity].least &&
        *value <= quantities[quantity].most)
        return 0;
    return error_set(err, "'%s' is not %s", text_excerpt(bytes_of(text)).text,
                     quantities[quantity].example);
}
