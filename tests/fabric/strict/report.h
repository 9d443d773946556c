/* report: tells a test what the process did: a broken rule at once, and counts at exit. */
#pragma once

#include <stddef.h>

/* The bytes of each kind of transmit follow its count. */
enum counter {
    COUNT_SENDS,
    COUNT_SEND_BYTES,
    COUNT_INJECTS,
    COUNT_INJECT_BYTES,
    COUNT_READS,
    COUNT_READ_BYTES,
    COUNT_WRITES,
    COUNT_WRITE_BYTES,
    COUNT_ENDPOINTS_OPENED,
    COUNT_ENDPOINTS_OPEN,
    COUNT_REGIONS_OPENED,
    COUNT_REGIONS_OPEN,
    COUNT_TRANSMITS_DROPPED,
    COUNTERS
};

void report_count(enum counter counter, long change);

_Noreturn void report_abort(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Aborts with a message unless CONDITION holds. */
#define REQUIRE(condition, ...) ((condition) ? (void)0 : report_abort(__VA_ARGS__))

/* UNSUPPORTED fits any place in libfabric's tables of functions. */
_Noreturn void report_unsupported(void);
#define UNSUPPORTED ((void *)report_unsupported)

/* Zeroed, and never NULL. */
void *allocate(size_t size);
