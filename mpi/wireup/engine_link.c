#include "mpi/wireup/engine_link.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/retry.h"
#include "base/stdio_guard.h"
#include "base/user_socket.h"
#include "mpi/util/simulated_clock.h"
#include "mpi/wireup/peers.h"
#include "mpi/wireup/wireup.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    QUEUED_MAX = 64 << 10,
    READ_AHEAD = 16 << 10,
};

static int engine = -1;
static struct sim_welcome *welcome;
static struct buffer queued;
static struct bytes unread;

/* The clock is simulated from the start, so that it does not go back in MPI_Init. */
__attribute__((constructor)) static void detect_simulation(void)
{
    timing_is_simulated = getenv(SIMULATION_VARIABLE);
}

static size_t check_progress(ssize_t count)
{
    if (count > 0)
        return (size_t)count;
    dprintf(STDERR_FILENO, "volley: rank %d: the simulation has ended\n", job.self.rank);
    wireup_abort(1);
}

static void send_queued(void)
{
    for (size_t sent = 0; sent < queued.len;)
        sent += check_progress(
            RETRY_ON_EINTR(send(engine, queued.data + sent, queued.len - sent, MSG_NOSIGNAL)));
    if (queued.len > QUEUED_MAX)
        buffer_free(&queued);
    else if (queued.len > 0)
        buffer_resize(&queued, 0);
}

char *engine_link_queue(struct sim_record record)
{
    if (queued.len > QUEUED_MAX)
        send_queued();
    buffer_append(&queued, (struct bytes){(const char *)&record, sizeof record});
    char *room = buffer_reserve(&queued, record.size);
    buffer_resize(&queued, queued.len + record.size);
    return room;
}

static void read_exactly(char *to, size_t size)
{
    static char ahead[READ_AHEAD];
    for (size_t count; size > 0; to += count, size -= count) {
        if (unread.len == 0 && size >= sizeof ahead) {
            count = check_progress(RETRY_ON_EINTR(recv(engine, to, size, 0)));
            continue;
        }
        if (unread.len == 0)
            unread = (struct bytes){
                ahead, check_progress(RETRY_ON_EINTR(recv(engine, ahead, sizeof ahead, 0)))};
        count = MIN(size, unread.len);
        memcpy(to, unread.data, count);
        unread = bytes_after(unread, count);
    }
}

/* Only one process runs at a time, and to wake it on an idle CPU costs more than the rest of a
 * trip. So we wait on the engine's CPU. The program and its threads keep their own CPUs. */
static void await_answer(void)
{
    cpu_set_t own;
    cpu_set_t engines;
    bool moves =
        welcome && sched_getaffinity(0, sizeof own, &own) == 0 && CPU_ISSET(welcome->cpu, &own);
    if (moves) {
        CPU_ZERO(&engines);
        CPU_SET(welcome->cpu, &engines);
        sched_setaffinity(0, sizeof engines, &engines);
    }
    send_queued();
    /* In recv, we would also be woken in vain when the engine reads what we have sent. */
    timing_sleep(&(struct pollfd){.fd = engine, .events = POLLIN}, 1, TIMING_FOREVER);
    if (moves)
        sched_setaffinity(0, sizeof own, &own);
}

struct arrival *engine_link_receive(void)
{
    if (queued.len > 0)
        await_answer();
    struct sim_record record;
    read_exactly((char *)&record, sizeof record);
    struct arrival *arrival = memory_check(malloc(sizeof *arrival + record.size));
    arrival->record = record;
    read_exactly(arrival->bytes, record.size);
    return arrival;
}

int engine_link_open(int *node_of, struct error *err)
{
    pid_t ignored;
    engine =
        descriptors_above_stdio(user_socket_connect(getenv(SIMULATION_VARIABLE), true, &ignored));
    if (engine < 0)
        return error_from_errno(err, "cannot reach the engine of mpiexec --simulate");
    engine_link_queue((struct sim_record){SIM_JOIN, .peer = job.self.rank, .token = job.self.size});
    struct arrival *answer = engine_link_receive();
    welcome = memcpy(memory_zeroed(1, sizeof *welcome), answer->bytes, sizeof *welcome);
    memcpy(node_of, answer->bytes + sizeof *welcome, job.self.size * sizeof *node_of);
    free(answer);
    int count = 0;
    for (int rank = 0; rank < job.self.size; rank++)
        count = MAX(count, node_of[rank] + 1);
    return count;
}

const struct sim_welcome *engine_link_welcome(void)
{
    return welcome;
}

void engine_link_leave(bool for_good)
{
    engine_link_queue((struct sim_record){SIM_LEAVE, .time = simulated_clock_now()});
    send_queued();
    /* A child of a fork may have the descriptor too, so closing it would not do. */
    if (for_good)
        shutdown(engine, SHUT_RDWR);
}
