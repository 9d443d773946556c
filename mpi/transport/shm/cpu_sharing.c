#include "mpi/transport/shm/cpu_sharing.h"

#include "base/clock.h"

#include <sched.h>
#include <sys/param.h>

/* A move takes some tens of microseconds. */
#define MOVE_INTERVAL MILLISECOND

/* A move to a CPU that another job uses costs a time slice, so it is tried ever more rarely. */
#define BUSY_SPAN_MIN (8 * MILLISECOND)
#define BUSY_SPAN_MAX (1024 * MILLISECOND)

enum {
    /* A move must save the fuller CPU at least one in so many of its ranks. */
    GAIN_DIVISOR = 8
};

static struct cpu_record *_Atomic counted_at;

static struct cpu_record *record_of(int cpu)
{
    return &node->cpus[(unsigned)cpu % CPU_RECORDS];
}

struct cpu_record *cpu_sharing_record(void)
{
    return record_of(sched_getcpu());
}

int cpu_sharing_rank_count(void)
{
    int ranks = cpu_sharing_record()->ranks;
    return MAX(1, ranks);
}

static void count_at(struct cpu_record *record)
{
    if (counted_at == record)
        return;
    struct cpu_record *before = atomic_exchange(&counted_at, record);
    if (before)
        before->ranks--;
    if (record)
        record->ranks++;
}

/* The allowed CPU with the fewest ranks, if it is worth leaving one that has RANKS. Otherwise -1.
 */
static int find_emptier(const cpu_set_t *allowed, int ranks, int64_t now)
{
    int fewest = ranks - MAX(1, ranks / GAIN_DIVISOR);
    int best = -1;
    for (int cpu = 0, left = CPU_COUNT(allowed); left > 0; cpu++) {
        if (!CPU_ISSET(cpu, allowed))
            continue;
        left--;
        int count = record_of(cpu)->ranks;
        if (count < fewest && now >= record_of(cpu)->busy_until) {
            fewest = count;
            best = cpu;
        }
    }
    return best;
}

static void move_if_uneven(int ranks, int64_t now)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) < 0)
        return;
    int cpu = find_emptier(&allowed, ranks, now);
    if (cpu < 0)
        return;
    cpu_set_t target;
    CPU_ZERO(&target);
    CPU_SET(cpu, &target);
    count_at(record_of(cpu));
    if (sched_setaffinity(0, sizeof target, &target) == 0)
        sched_setaffinity(0, sizeof allowed, &allowed);
}

void cpu_sharing_take_turn(int64_t now)
{
    struct cpu_record *record = cpu_sharing_record();
    count_at(record);
    if (now < record->next_move || record->ranks < 2)
        return;
    record->next_move = now + MOVE_INTERVAL;
    move_if_uneven(record->ranks, now);
}

void cpu_sharing_leave(void)
{
    count_at(NULL);
}

void cpu_sharing_note_busy(int64_t now)
{
    struct cpu_record *record = cpu_sharing_record();
    if (now < record->busy_until)
        return;
    bool is_repeat = now - record->busy_until < record->busy_span;
    record->busy_span = is_repeat ? MIN(2 * record->busy_span, BUSY_SPAN_MAX) : BUSY_SPAN_MIN;
    record->busy_until = now + record->busy_span;
}

bool cpu_sharing_all_await(uint64_t event)
{
    struct cpu_record *record = cpu_sharing_record();
    /* Only ranks on this CPU write here, and a wrong answer costs no more than a short spin. */
    int waiters = record->event == event ? record->waiters + 1 : 1;
    atomic_store_explicit(&record->event, event, memory_order_relaxed);
    atomic_store_explicit(&record->waiters, waiters, memory_order_relaxed);
    return waiters == record->ranks;
}
