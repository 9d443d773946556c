#include "mpiexec/options/duration.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define SECONDS_MAX 1e9

/* The first four are also the fields of a clock, from the right. */
static const struct {
    const char *name;
    double seconds;
} units[] = {{"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}, {"ms", 0.001}, {"min", 60}};

enum {
    UNIT_HOURS = 2,
    UNIT_DAYS = 3,
};

static double seconds_in(struct bytes unit)
{
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (bytes_equal(unit, bytes_of(units[i].name)))
            return units[i].seconds;
    }
    return 0;
}

static bool parse_with_units(const char *text, double *seconds)
{
    while (*text) {
        char *end;
        double count = strtod(text, &end);
        struct bytes unit = {end, strspn(end, "dhimns")};
        if (end == text || count < 0 || seconds_in(unit) == 0)
            return false;
        *seconds += count * seconds_in(unit);
        text = end + unit.len;
    }
    return true;
}

/* Slurm counts the fields after "DD-" from the left. */
static bool parse_clock(const char *text, double *seconds)
{
    size_t colons = 0;
    for (const char *c = text; *c; c++)
        colons += *c == ':';
    bool has_days = strchr(text, '-');
    if (colons > (has_days ? UNIT_HOURS : UNIT_DAYS))
        return false;
    size_t first_unit = has_days ? UNIT_DAYS : colons;
    struct bytes rest = bytes_of(text);
    for (size_t i = 0; i < colons + has_days + 1; i++) {
        uint32_t count;
        if (!bytes_to_number(bytes_split(&rest, has_days && i == 0 ? '-' : ':'), UINT32_MAX,
                             &count))
            return false;
        *seconds += count * units[first_unit - i].seconds;
    }
    return true;
}

bool duration_parse(const char *text, double *seconds)
{
    char *end;
    *seconds = strtod(text, &end);
    bool valid = end != text;
    if (valid && *end) {
        *seconds = 0;
        valid = strpbrk(text, ":-") ? parse_clock(text, seconds) : parse_with_units(text, seconds);
    }
    return valid && *seconds >= 0 && *seconds <= SECONDS_MAX;
}
