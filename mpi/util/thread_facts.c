#include "mpi/util/thread_facts.h"

#include "base/memory.h"
#include "base/text.h"
#include "process/procfs.h"

#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>

enum {
    FIRST_REAL_TIME_SIGNAL = 32 /* the C library keeps those below SIGRTMIN for itself */
};

/* The first words of /proc/PID/syscall, for a futex. */
enum {
    WORD_CALL,
    WORD_ADDRESS,
    WORD_OPERATION,
    WORD_VALUE,
    WORD_TIMEOUT,
    WORD_COUNT,
};

struct status {
    size_t threads;
    uint64_t caught; /* bit N-1: signal N */
    uint64_t switches;
};

static FILE *open_for_thread(pid_t id, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/%s", id, name);
    return fopen(path, "re");
}

/* Closes FILE, which may be NULL. False unless all was there. */
static bool read_status(FILE *file, struct status *status)
{
    *status = (struct status){0};
    if (!file)
        return false;
    for (char line[256]; fgets(line, sizeof line, file);) {
        const char *threads = text_after(line, "Threads:");
        const char *caught = text_after(line, "SigCgt:");
        const char *switches = text_after(line, "voluntary_ctxt_switches:");
        if (threads)
            status->threads = strtoul(threads, NULL, 10);
        if (caught)
            status->caught = strtoull(caught, NULL, 16);
        if (switches)
            status->switches = strtoull(switches, NULL, 10);
    }
    fclose(file);
    return status->threads > 0;
}

size_t thread_facts_count(void)
{
    struct status status;
    read_status(fopen("/proc/self/status", "re"), &status);
    return status.threads;
}

pid_t *thread_facts_list(size_t *count)
{
    return procfs_list("/proc/self/task", NULL, NULL, count);
}

/* False if the thread runs, or cannot be seen. */
static bool read_system_call(pid_t id, uint64_t words[WORD_COUNT])
{
    FILE *file = open_for_thread(id, "syscall");
    if (!file)
        return false;
    char line[256];
    const char *rest = fgets(line, sizeof line, file);
    fclose(file);
    for (int i = 0; rest && i < WORD_COUNT; i++) {
        char *end;
        words[i] = strtoull(rest, &end, 0);
        rest = end > rest ? end : NULL;
    }
    return rest;
}

/* A line of the map begins "START-END rw-p OFFSET DEVICE INODE", with no device if it is anonymous.
 */
static bool is_private_memory(uint64_t address)
{
    FILE *map = fopen("/proc/self/maps", "re");
    if (!map)
        return false;
    bool is_private = false;
    char *line = NULL;
    for (size_t size = 0; !is_private && getline(&line, &size, map) > 0;) {
        char *rest;
        uint64_t start = strtoull(line, &rest, 16);
        uint64_t end = strtoull(rest + 1, &rest, 16);
        is_private =
            start <= address && address < end && text_after(rest, " rw-p 00000000 00:00 0 ");
    }
    free(line);
    fclose(map);
    return is_private;
}

/* pthread_join does not call its futex private, though it is. */
static bool is_private_wait(const uint64_t words[WORD_COUNT])
{
    int operation = (int)words[WORD_OPERATION];
    int command = operation & FUTEX_CMD_MASK;
    if (words[WORD_CALL] != SYS_futex || words[WORD_TIMEOUT] != 0 ||
        (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET))
        return false;
    return operation & FUTEX_PRIVATE_FLAG || is_private_memory(words[WORD_ADDRESS]);
}

/* The count is read last. If it is the same at two looks, the thread has not gone to sleep anew. */
bool thread_facts_is_parked(pid_t id, uint64_t *switches)
{
    uint64_t words[WORD_COUNT];
    struct status status;
    if (!read_system_call(id, words) || !is_private_wait(words) ||
        !read_status(open_for_thread(id, "status"), &status))
        return false;
    *switches = status.switches;
    return status.switches > 0;
}

static uint64_t bit_of(int signal)
{
    return (uint64_t)1 << (signal - 1);
}

bool thread_facts_await_signal(void)
{
    /* Faults and requests to end, which Python and Fortran always catch. */
    static const int others[] = {SIGHUP, SIGINT,  SIGQUIT, SIGILL,  SIGTRAP, SIGABRT, SIGBUS,
                                 SIGFPE, SIGSEGV, SIGPIPE, SIGTERM, SIGXCPU, SIGXFSZ, SIGSYS};
    struct status status;
    if (!read_status(fopen("/proc/self/status", "re"), &status))
        return true;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        status.caught &= ~bit_of(others[i]);
    for (int signal = FIRST_REAL_TIME_SIGNAL; signal < SIGRTMIN; signal++)
        status.caught &= ~bit_of(signal);
    return status.caught != 0;
}
