/* When a rank moves to another CPU. The other ranks and the times are made up, since the kernel
 * moves real ones too. For one rank with two CPUs or more. */
#include "base/clock.h"
#include "mpi/transport/shm/cpu_sharing.h"
#include "tests/mpi/case.h"

#include <sched.h>

struct two_cpus {
    cpu_set_t both;
    int numbers[2];
    struct cpu_record *records[2];
};

static void pin_to(int cpu)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    CHECK_EQUAL(sched_setaffinity(0, sizeof one, &one), 0);
}

static struct two_cpus find_two_cpus(void)
{
    struct two_cpus cpus = {0};
    cpu_set_t allowed;
    CHECK_EQUAL(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    CHECK(CPU_COUNT(&allowed) >= 2);
    for (int cpu = 0, found = 0; found < 2; cpu++) {
        if (!CPU_ISSET(cpu, &allowed))
            continue;
        CPU_SET(cpu, &cpus.both);
        cpus.numbers[found] = cpu;
        cpus.records[found++] = &node->cpus[cpu % CPU_RECORDS];
    }
    return cpus;
}

/* We begin on the first CPU. The kernel may move us now and then, so one stay in a few counts. */
static bool can_stay(const struct two_cpus *cpus, int others_here, int others_there, int64_t now)
{
    bool has_stayed = false;
    for (int turn = 0; turn < 50 && !has_stayed; turn++) {
        cpus->records[0]->ranks = others_here;
        cpus->records[1]->ranks = others_there;
        cpus->records[0]->next_move = 0;
        cpus->records[1]->next_move = INT64_MAX;
        pin_to(cpus->numbers[0]);
        CHECK_EQUAL(sched_setaffinity(0, sizeof cpus->both, &cpus->both), 0);
        cpu_sharing_take_turn(now);
        has_stayed = cpus->records[0]->ranks > others_here;
        CHECK_EQUAL(cpus->records[1]->ranks, others_there + !has_stayed);

        cpu_set_t after;
        CHECK_EQUAL(sched_getaffinity(0, sizeof after, &after), 0);
        CHECK(CPU_EQUAL(&after, &cpus->both));
        cpu_sharing_leave();
        CHECK_EQUAL(cpus->records[0]->ranks + cpus->records[1]->ranks, others_here + others_there);
    }
    return has_stayed;
}

BARE_CASE(a_rank_moves_only_to_a_cpu_with_fewer_ranks_that_is_not_busy)
{
    case_start_mpi();
    struct two_cpus cpus = find_two_cpus();
    int64_t now = 100 * SECOND;
    CHECK(!can_stay(&cpus, 2, 1, now));
    CHECK(can_stay(&cpus, 1, 1, now));
    CHECK(can_stay(&cpus, 64, 60, now));

    /* Each time that the other is found busy again, it is left alone for longer. */
    for (int64_t span = 8 * MILLISECOND; span <= 64 * MILLISECOND; span *= 2) {
        pin_to(cpus.numbers[1]);
        cpu_sharing_note_busy(now);
        now += span;
        CHECK(can_stay(&cpus, 3, 0, now - 1));
        CHECK(!can_stay(&cpus, 3, 0, now));
    }
    MPI_Finalize();
}
