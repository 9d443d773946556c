#include "tests/fabric/strict/report.h"

#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *const names[COUNTERS] = {
    [COUNT_SENDS] = "sends",
    [COUNT_SEND_BYTES] = "send_bytes",
    [COUNT_INJECTS] = "injects",
    [COUNT_INJECT_BYTES] = "inject_bytes",
    [COUNT_READS] = "reads",
    [COUNT_READ_BYTES] = "read_bytes",
    [COUNT_WRITES] = "writes",
    [COUNT_WRITE_BYTES] = "write_bytes",
    [COUNT_ENDPOINTS_OPENED] = "endpoints_opened",
    [COUNT_ENDPOINTS_OPEN] = "endpoints_open",
    [COUNT_REGIONS_OPENED] = "regions_opened",
    [COUNT_REGIONS_OPEN] = "regions_open",
    [COUNT_TRANSMITS_DROPPED] = "transmits_dropped",
};

static atomic_long counts[COUNTERS];

void report_count(enum counter counter, long change)
{
    atomic_fetch_add_explicit(&counts[counter], change, memory_order_relaxed);
}

__attribute__((destructor)) static void write_counts(void)
{
    const char *directory = getenv("STRICT_FABRIC_REPORT");
    if (!directory)
        return;
    /* Processes in different namespaces may have the same id. */
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%d-XXXXXX", directory, (int)getpid());
    int fd = mkstemp(path);
    REQUIRE(fd >= 0, "cannot create a file in %s", directory);
    for (int i = 0; i < COUNTERS; i++)
        dprintf(fd, "%s %ld\n", names[i], atomic_load(&counts[i]));
    close(fd);
}

void report_abort(const char *format, ...)
{
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fprintf(stderr, "strict fabric: %s\n", message);
    /* Debian's libfabric installs a handler that writes a file and exits. */
    signal(SIGABRT, SIG_DFL);
    abort();
}

void report_unsupported(void)
{
    report_abort("a call that this layer does not support");
}

void *allocate(size_t size)
{
    void *memory = calloc(1, size ? size : 1);
    REQUIRE(memory, "out of memory");
    return memory;
}
