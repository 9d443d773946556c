#include "mpi/counters/counters.h"

#include "mpi/util/timing.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PEER_PROBES = 8,
    /* Two polls that are this close are a loop that only waits, so the gap is time in MPI. */
    POLL_GAP_NANOSECONDS = 200,
};

_Static_assert((int)COUNTED_CALL_COUNT <= CALLS_MAX, "the file has no room for all calls");

static const struct {
    char name[CALL_NAME_SIZE];
    bool is_poll;
} known_calls[] = {
#define ROW(name, is_poll) {#name, is_poll},
    COUNTED_CALLS(ROW)};

atomic_bool counters_switch;
static _Thread_local int depth;
static _Thread_local bool has_just_entered;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct rank_counters unshared;
static struct rank_counters *counters = &unshared;
static int users;
static bool is_paused;
static bool has_just_polled;

/* Brings the times up to now, and returns how long that was. */
static uint64_t advance(void)
{
    int64_t now = timing_now();
    uint64_t elapsed = counters->is_running && now > counters->clock ? now - counters->clock : 0;
    counters->clock = now;
    counters->run_time += elapsed;
    if (counters->open_calls > 0)
        counters->mpi_time += elapsed;
    return elapsed;
}

static void update_running(void)
{
    if (!counters_are_on())
        return;
    advance();
    counters->is_running = users > 0 && !is_paused;
}

void counters_switch_on(void)
{
    pthread_mutex_lock(&mutex);
    counters_switch = true;
    update_running();
    pthread_mutex_unlock(&mutex);
}

/* The proxy sees that a file was never taken, and mpiexec says so. */
static struct rank_counters *map_file(const char *path)
{
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    struct stat status;
    void *file = MAP_FAILED;
    if (fstat(fd, &status) == 0 && status.st_size == sizeof *counters)
        file = mmap(NULL, sizeof *counters, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return file == MAP_FAILED ? NULL : file;
}

/* A rank's script may run several programs, and a program may start others. */
static bool take(struct rank_counters *file)
{
    uint32_t owner = 0;
    if (file->version != COUNTERS_VERSION)
        return false;
    if (atomic_compare_exchange_strong(&file->owner, &owner, (uint32_t)getpid()))
        return true;
    file->has_other_processes |= owner != (uint32_t)getpid();
    return false;
}

void counters_attach(void)
{
    const char *path = getenv(COUNTERS_FILE_VARIABLE);
    pthread_mutex_lock(&mutex);
    struct rank_counters *file = path && counters == &unshared ? map_file(path) : NULL;
    if (file && take(file)) {
        counters = file;
        counters_switch = true;
    } else if (file) {
        munmap(file, sizeof *file);
    }
    pthread_mutex_unlock(&mutex);
}

bool counters_want_peers(void)
{
    return counters != &unshared;
}

void counters_add_user(int change)
{
    pthread_mutex_lock(&mutex);
    if (users + change >= 0)
        users += change;
    update_running();
    pthread_mutex_unlock(&mutex);
}

/* Level 2 asks for a flush, and the standard leaves the others to each tool. */
void counters_control(int level)
{
    if (level != 0 && level != 1)
        return;
    pthread_mutex_lock(&mutex);
    is_paused = level == 0;
    update_running();
    pthread_mutex_unlock(&mutex);
}

static void open_call(enum counted_call which)
{
    struct call_counters *call = &counters->calls[which];
    uint64_t gap = advance();
    if (has_just_polled && known_calls[which].is_poll && counters->open_calls == 0 &&
        gap < POLL_GAP_NANOSECONDS) {
        counters->mpi_time += gap;
        call->time += gap;
    }
    if (call->count++ == 0)
        memcpy(call->name, known_calls[which].name, sizeof call->name);
    call->began = counters->clock;
    /* We may be killed at any point, and the proxy then reads `began` of an open call. */
    atomic_signal_fence(memory_order_release);
    call->open++;
    counters->open_calls++;
}

struct open_call counters_enter(enum counted_call which)
{
    struct open_call call = {.which = which};
    has_just_entered = true;
    if (depth++ > 0 || !counters_are_on())
        return call;
    pthread_mutex_lock(&mutex);
    if (!is_paused) {
        open_call(which);
        call.began = counters->clock;
        call.is_counted = true;
    }
    pthread_mutex_unlock(&mutex);
    return call;
}

bool counters_take_entry(void)
{
    bool had_entered = has_just_entered;
    has_just_entered = false;
    return had_entered;
}

static void add_to_peer(uint32_t rank, uint64_t bytes)
{
    counters->bytes_to[rank / ranks_per_bin(counters->job_size, MATRIX_SIDE)] += bytes;
    /* No two ranks of a small job collide, nor do those a power of two apart in a large one. */
    uint32_t first = rank + rank / PEERS_MAX * (PEER_PROBES + 1);
    for (uint32_t probe = 0; probe < PEER_PROBES; probe++) {
        struct peer_counters *peer = &counters->peers[(first + probe) % PEERS_MAX];
        if (peer->messages == 0 || peer->rank == rank) {
            *peer = (struct peer_counters){rank, peer->messages + 1, peer->bytes + bytes};
            return;
        }
    }
    counters->has_more_peers = true;
}

static void add_traffic(enum counted_call which, struct call_traffic traffic)
{
    counters->calls[which].bytes += traffic.bytes;
    if (traffic.kind == TRAFFIC_OTHER)
        return;
    int digits = traffic.bytes ? 64 - __builtin_clzll(traffic.bytes) : 0;
    counters->sizes[traffic.kind][digits < SIZE_CLASSES ? digits : SIZE_CLASSES - 1]++;
    if (traffic.peer >= 0 && (uint32_t)traffic.peer < counters->job_size)
        add_to_peer((uint32_t)traffic.peer, traffic.bytes);
}

void counters_add_traffic(struct open_call call, struct call_traffic traffic)
{
    pthread_mutex_lock(&mutex);
    add_traffic(call.which, traffic);
    pthread_mutex_unlock(&mutex);
}

void counters_leave(struct open_call call, struct call_traffic traffic)
{
    depth--;
    if (!call.is_counted)
        return;
    pthread_mutex_lock(&mutex);
    add_traffic(call.which, traffic);
    advance();
    counters->open_calls--;
    counters->calls[call.which].open--;
    if (counters->clock > call.began)
        counters->calls[call.which].time += counters->clock - call.began;
    has_just_polled = known_calls[call.which].is_poll;
    pthread_mutex_unlock(&mutex);
}

const char *counters_name(enum counted_call which)
{
    return known_calls[which].name;
}

struct call_counters counters_read_call(enum counted_call which)
{
    pthread_mutex_lock(&mutex);
    struct call_counters call = counters->calls[which];
    pthread_mutex_unlock(&mutex);
    return call;
}

void counters_read_times(uint64_t *run_time, uint64_t *mpi_time)
{
    pthread_mutex_lock(&mutex);
    advance();
    has_just_polled = false;
    *run_time = counters->run_time;
    *mpi_time = counters->mpi_time;
    pthread_mutex_unlock(&mutex);
}
