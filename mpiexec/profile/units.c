#include "mpiexec/profile/units.h"

#include <inttypes.h>
#include <stdio.h>

/* UNITS ends with NULL, and each is STEP times the one before. */
static struct figure scaled(uint64_t amount, double step, const char *const *units)
{
    double value = (double)amount;
    for (; value >= step && units[1]; units++)
        value /= step;
    int decimals = (value < 100) + (value < 10);
    if (value == (double)(uint64_t)value)
        decimals = 0;
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.*f %s", decimals, value, *units);
    return figure;
}

struct figure units_time(uint64_t nanoseconds)
{
    return scaled(nanoseconds, 1000, (const char *[]){"ns", "us", "ms", "s", NULL});
}

struct figure units_bytes(uint64_t bytes)
{
    return scaled(bytes, 1024, (const char *[]){"B", "KiB", "MiB", "GiB", "TiB", "PiB", NULL});
}

struct figure units_count(uint64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct figure figure = {""};
    char *next = figure.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *next++ = ',';
        *next++ = digits[i];
    }
    return figure;
}

struct figure units_share(uint64_t part, uint64_t whole)
{
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.1f%%",
             whole ? 100 * (double)part / (double)whole : 0);
    return figure;
}
