/* units: figures as people read them, with about three digits. */
#pragma once

#include <stdint.h>

struct figure {
    char text[32];
};

struct figure units_time(uint64_t nanoseconds);
struct figure units_bytes(uint64_t bytes);

/* With commas between thousands. */
struct figure units_count(uint64_t count);

/* PART as a percentage of WHOLE, which may be 0. */
struct figure units_share(uint64_t part, uint64_t whole);
