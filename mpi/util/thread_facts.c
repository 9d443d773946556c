#include "mpi/util/thread_facts.h"

#include "base/memory.h"
#include "base/text.h"
#include "process/procfs.h"

#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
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

size_t thread_facts_count(void)
{
    struct buffer status = procfs_read("/proc/self/status");
    size_t count = procfs_number(&status, "Threads:", 10);
    buffer_free(&status);
    return count;
}

pid_t *thread_facts_list(size_t *count)
{
    return procfs_list("/proc/self/task", NULL, NULL, count);
}

/* False if the thread runs, or cannot be seen. */
static bool read_system_call(pid_t id, uint64_t words[WORD_COUNT])
{
    struct buffer file = procfs_read("/proc/self/task/%d/syscall", id);
    const char *rest = buffer_text(&file);
    for (int i = 0; rest && i < WORD_COUNT; i++) {
        char *end;
        words[i] = strtoull(rest, &end, 0);
        rest = end > rest ? end : NULL;
    }
    bool is_whole = rest != NULL;
    buffer_free(&file);
    return is_whole;
}

/* A line of the map begins "START-END rw-p OFFSET DEVICE INODE", with no device if it is anonymous.
 */
static bool is_private_memory(uint64_t address)
{
    struct buffer map = procfs_read("/proc/self/maps");
    bool is_private = false;
    for (struct bytes lines = buffer_bytes(&map); !is_private && lines.len > 0;) {
        char *rest;
        uint64_t start = strtoull(bytes_split(&lines, '\n').data, &rest, 16);
        uint64_t end = strtoull(rest + 1, &rest, 16);
        is_private =
            start <= address && address < end && text_after(rest, " rw-p 00000000 00:00 0 ");
    }
    buffer_free(&map);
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
    if (!read_system_call(id, words) || !is_private_wait(words))
        return false;
    struct buffer status = procfs_read("/proc/self/task/%d/status", id);
    *switches = procfs_number(&status, "voluntary_ctxt_switches:", 10);
    buffer_free(&status);
    return *switches > 0;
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
    struct buffer status = procfs_read("/proc/self/status");
    uint64_t caught = status.len > 0 ? procfs_number(&status, "SigCgt:", 16) : UINT64_MAX;
    buffer_free(&status);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        caught &= ~bit_of(others[i]);
    for (int signal = FIRST_REAL_TIME_SIGNAL; signal < SIGRTMIN; signal++)
        caught &= ~bit_of(signal);
    return caught != 0;
}
