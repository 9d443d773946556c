#include "mpi/p2p/simulation.h"

#include "mpi/object/errors.h"
#include "mpi/p2p/protocol.h"
#include "mpi/transport/sim/sim.h"
#include "mpi/util/simulated_clock.h"
#include "mpi/wireup/engine_link.h"
#include "mpi/wireup/peers.h"
#include "simulator/protocol/sleep_hook.h"

#include <dlfcn.h>
#include <sys/param.h>
#include <unistd.h>

/* A test that finds nothing takes this long, unless something arrives. Each is a trip to the
 * engine, so in a long run of them the cost grows. */
#define TEST_COST MICROSECOND
#define TEST_COST_MAX (100 * MICROSECOND)
#define TESTS_PER_STEP 32
#define POLLS_PER_TEST 64

/* To let messages move during less computing than this is not worth a further trip. */
#define OVERLAP_MIN (10 * MICROSECOND)

/* The engine is told of no more posted receives than this, since each wait tells it anew. */
#define EXPECTED_MAX 32

static pid_t process;
static bool may_sleep; /* in simulated time */
static atomic_int window_count;
static int64_t failed_tests;
static int64_t last_test_end;
static int64_t last_event; /* the end of the last wait, or the posting of the last receive */
static unsigned polls_since_wait;

/* No address is odd. The cookie of a buffered send has the message's size and flags instead. */
enum {
    COOKIE_IS_BUFFERED = 1,
    COOKIE_FLAGS_SHIFT = 8,
    COOKIE_SIZE_SHIFT = 16,
};

static struct packet_traits describe_rts(const struct outgoing *packet)
{
    struct rts rts = {0};
    payload_read(&packet->payload, 0, &rts, RTS_DATA_OFFSET);
    if (!(rts.cookie & COOKIE_IS_BUFFERED))
        return (struct packet_traits){0};
    return (struct packet_traits){SIM_AWAITS_PULL, rts.cookie >> COOKIE_SIZE_SHIFT,
                                  (uint32_t)rts.serial};
}

static struct packet_traits describe_fin(const struct packet *header)
{
    if (!(header->context & COOKIE_IS_BUFFERED))
        return (struct packet_traits){0};
    return (struct packet_traits){(uint8_t)(header->context >> COOKIE_FLAGS_SHIFT),
                                  header->context >> COOKIE_SIZE_SHIFT, (uint32_t)header->tag};
}

static struct packet_traits describe_kind(const struct outgoing *packet)
{
    const struct packet *header = &packet->header;
    switch (header->kind) {
    case PACKET_EAGER:
        return (struct packet_traits){SIM_IS_TIMED, .message_size = header->size};
    case PACKET_DATA:
        return (struct packet_traits){header->source, .message_size = header->size};
    case PACKET_RTS:
        return describe_rts(packet);
    case PACKET_CTS:
        return (struct packet_traits){.flags = SIM_IS_URGENT | SIM_MAY_OVERTAKE};
    case PACKET_FIN:
        return describe_fin(header);
    case PACKET_OFFER:
        error_fatal("buffers in GPU memory are not simulated");
    default:
        return (struct packet_traits){0};
    }
}

struct packet_traits packet_describe(const struct wire *wire, const struct outgoing *packet)
{
    struct packet_traits traits = describe_kind(packet);
    traits.flags |= (wire->peer_vci == VCI_SERVICE ? SIM_IS_URGENT : 0) |
                    (wire->vci->index == VCI_SERVICE ? SIM_RECEIPT_IS_URGENT : 0);
    return traits;
}

/* An origin counts on the answers of a target ending in the order in which they were sent. */
static bool is_answer(const struct transfer *send)
{
    return send->comm->vci->index == VCI_SERVICE;
}

bool simulation_buffers(const struct transfer *send)
{
    return !send->is_synchronous &&
           (int64_t)send->payload.size < engine_link_welcome()->buffered_below && !is_answer(send);
}

/* A collective's pipeline counts on its first piece arriving first. */
int simulation_data_flags(const struct transfer *send)
{
    bool is_users = send->context % CONTEXT_USE_COUNT == CONTEXT_USER;
    return SIM_IS_TIMED | (is_answer(send) ? 0 : SIM_MAY_OVERTAKE) |
           (is_users ? 0 : SIM_TAKES_TURNS) | SIM_WANTS_RECEIPT;
}

/* A buffered send and its receive give the same. */
static uint64_t pull_flags(const struct transfer *transfer)
{
    return simulation_data_flags(transfer) | SIM_IS_PULL;
}

uint64_t simulation_buffered_cookie(const struct transfer *send)
{
    uint64_t flags = pull_flags(send);
    return (uint64_t)send->payload.size << COOKIE_SIZE_SHIFT | flags << COOKIE_FLAGS_SHIFT |
           COOKIE_IS_BUFFERED;
}

void simulation_note_receive(void)
{
    last_event = simulated_clock_now();
}

void simulation_count_windows(int change)
{
    window_count += change;
}

/* The caller has no VCI's lock. While the program computes, only the service's tasks may run. */
static bool poll_all(bool is_computing)
{
    bool moved = false;
    for (int index = 0; index < VCIS_MAX; index++) {
        struct vci *vci = vci_if_made(index);
        if (!vci)
            continue;
        vci_lock(vci);
        bool runs_tasks = !is_computing || index == VCI_SERVICE;
        moved |= runs_tasks ? vci_poll(vci, true) : vci_poll_wires(vci, true);
        vci_unlock(vci);
    }
    return moved;
}

static void ring_through_engine(uint64_t name)
{
    engine_link_queue((struct sim_record){SIM_WAKE, .flags = SIM_MAY_OVERTAKE,
                                          .peer = (int32_t)name - 1,
                                          .time = simulated_clock_now()});
}

/* mpiexec words a deadlock from the same reports as in a real run, which are due after a while. */
static void report_deadlock(struct vci *vci, struct awaited awaited)
{
    deadlock_report_begin();
    simulated_clock_stop_at(simulated_clock_now() + SECOND);
    vci_lock(vci);
    deadlock_report_continue(vci, awaited);
    vci_unlock(vci);
    sim_wait((struct sim_record){.type = SIM_REPORTED}, (struct bytes){0});
}

/* Returns whether anything moved. */
static bool serve_at(int64_t time)
{
    simulated_clock_stop_at(time);
    bool moved = false;
    while (poll_all(true))
        moved = true;
    return moved;
}

/* The messages that a wait is sure to take as soon as they come. */
struct expected {
    struct sim_expected list[EXPECTED_MAX];
    size_t count;
};

/* A message that fits a receive without wildcards is sure to find that one, or an earlier one. */
static void find_expected(struct expected *expected)
{
    _Static_assert(sizeof expected->list->start == offsetof(struct packet, size), "an envelope");
    const struct matching *matching = &vci_default->matching;
    expected->count = 0;
    if (matching->asked_count)
        return;
    LIST_EACH (receive, &matching->receives, struct transfer, link) {
        if (expected->count == EXPECTED_MAX || receive->rank == MPI_ANY_SOURCE ||
            receive->tag == MPI_ANY_TAG)
            return;
        struct sim_expected *next = &expected->list[expected->count++];
        struct packet header = {receive->context, receive->rank, .tag = receive->tag};
        memcpy(next->start, &header, sizeof next->start);
        next->pull_flags = pull_flags(receive);
    }
}

/* If something moves meanwhile, the wait ends with the computing. EXPECTED may be NULL. */
static struct sim_record wait_and_serve(struct sim_record wait, const struct expected *expected)
{
    struct bytes list = {0};
    if (expected)
        list =
            (struct bytes){(const char *)expected->list, expected->count * sizeof *expected->list};
    struct sim_record answer = sim_wait(wait, list);
    while (answer.type == SIM_SERVE) {
        if (serve_at(answer.time))
            wait.token = wait.time;
        answer = sim_wait(wait, (struct bytes){0});
    }
    return answer;
}

/* The program computes until NOW, and then waits for an arrival or until UNTIL. It has run ahead of
 * the engine, so a message may meet its receive only from when the last of those was posted. */
static void wait_for_engine(int64_t now, int64_t until, struct vci *vci, struct awaited awaited,
                            const struct expected *expected)
{
    struct sim_record wait = {SIM_WAIT, .flags = window_count > 0 ? SIM_HAS_WINDOW : 0};
    polls_since_wait = 0;
    bool could_sleep = may_sleep;
    may_sleep = false;
    /* Ranks of one host ring it when they unlock a shared window. */
    vci_default->shm.mailbox->doorbell = job.self.rank + 1;
    if (could_sleep && now - last_event > OVERLAP_MIN) {
        wait.time = wait.token = last_event;
        wait_and_serve(wait, NULL);
        serve_at(wait.time);
        wait.flags |= SIM_ALL_IS_URGENT;
        until = now;
        expected = NULL;
    }
    wait.time = now;
    wait.token = until;
    struct sim_record answer = wait_and_serve(wait, expected);
    if (answer.type == SIM_DEADLOCK)
        report_deadlock(vci, awaited);
    last_event = MAX(now, answer.time);
    simulated_clock_stop_at(last_event);
    simulated_clock_run();
    may_sleep = could_sleep;
}

void simulation_idle(struct vci *vci, struct awaited awaited)
{
    failed_tests = 0;
    vci_unlock_briefly(vci);
    if (!poll_all(false)) {
        struct expected expected;
        find_expected(&expected);
        wait_for_engine(simulated_clock_now(), simulated_clock_take_alarm(), vci, awaited,
                        &expected);
        /* What the engine has pulled must meet its receive before that can be cancelled. */
        poll_all(false);
    }
    vci_lock(vci);
}

void simulation_test(struct vci *vci)
{
    vci_unlock_briefly(vci);
    bool moved = poll_all(false);
    if (!moved) {
        int64_t now = simulated_clock_now();
        /* A program that computes between its tests is not just waiting. */
        if (now - last_test_end > TEST_COST_MAX / 10)
            failed_tests = 0;
        int64_t steps = 1 + failed_tests / TESTS_PER_STEP;
        wait_for_engine(now, now + MIN(steps * TEST_COST, TEST_COST_MAX), vci, (struct awaited){0},
                        NULL);
        last_test_end = simulated_clock_now();
        moved = poll_all(false);
    }
    failed_tests = moved ? 0 : failed_tests + 1;
    vci_lock(vci);
}

void simulation_note_poll(struct vci *vci)
{
    if (++polls_since_wait >= POLLS_PER_TEST)
        simulation_test(vci);
}

static bool is_inside_library(void)
{
    for (int index = 0; index < VCIS_MAX; index++) {
        struct vci *vci = vci_if_made(index);
        if (vci && (vci->reading || lock_seems_held(&vci->lock)))
            return true;
    }
    return false;
}

/* A sleep counts as computing. In a callback of the program's, it only moves the clock. */
static bool sleep_in_simulation(int64_t duration)
{
    if (!simulated_clock_is_callers() || !may_sleep || getpid() != process)
        return false;
    int64_t end = simulated_clock_now() + MAX(duration, TEST_COST);
    if (is_inside_library()) {
        simulated_clock_stop_at(end);
        simulated_clock_run();
        return true;
    }
    while (poll_all(true))
        continue;
    wait_for_engine(end, end, vci_default, (struct awaited){0}, NULL);
    return true;
}

void simulation_start(void)
{
    process = getpid();
    doorbell_redirect(ring_through_engine);
    sleep_hook **hook = dlsym(RTLD_DEFAULT, SLEEP_HOOK_SYMBOL);
    if (hook)
        *hook = sleep_in_simulation;
    simulated_clock_open(engine_link_welcome()->cpu_scale);
    wait_for_engine(simulated_clock_now(), 0, vci_default, (struct awaited){0}, NULL);
    may_sleep = true;
}

void simulation_leave(bool for_good)
{
    may_sleep = false;
    engine_link_leave(for_good);
}

void simulation_resume(void)
{
    may_sleep = true;
}
