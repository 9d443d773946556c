#include "mpi/p2p/stall.h"

#include "base/clock.h"
#include "base/text.h"
#include "mpi/p2p/endpoint.h"
#include "mpi/wireup/peers.h"
#include "mpi/wireup/wireup.h"
#include "pmi_wire/extensions.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#define TELL_AFTER SECOND

enum {
    FRAMES_MAX = 32
};

static _Thread_local struct {
    bool is_idle;
    int64_t since; /* of the wait, or of the last sign that something else could end it */
    int64_t due;
    int64_t last_nap;
} self;

static atomic_int idle_threads;
static _Atomic int64_t last_movement;
static atomic_bool has_told;

void stall_set_idle(bool is_idle)
{
    self.is_idle = is_idle;
    idle_threads += is_idle ? 1 : -1;
}

void stall_begin(void)
{
    self.since = self.last_nap = clock_nanoseconds();
    self.due = self.since + TELL_AFTER;
}

static void take_back(void)
{
    if (has_told && atomic_exchange(&has_told, false))
        wireup_tell_wait(&(struct wait_record){.peer = WAIT_NONE, .tag = WAIT_NONE});
}

void stall_break(void)
{
    last_movement = clock_nanoseconds();
    if (!self.is_idle)
        take_back();
}

/* The entry points are all that we export, so the stack names the call at no cost to it. */
static const char *find_call(void)
{
    void *frames[FRAMES_MAX];
    int count = backtrace(frames, FRAMES_MAX);
    for (int i = 0; i < count; i++) {
        Dl_info place;
        if (!dladdr((char *)frames[i] - 1, &place) || !place.dli_sname)
            continue;
        const char *name = place.dli_sname + (place.dli_sname[0] == 'P');
        if (text_after(name, "MPI_") || text_after(name, "MPIX_"))
            return name;
    }
    return NULL;
}

static void describe(struct awaited awaited, struct wait_record *record)
{
    const struct transfer *transfer = awaited.transfer;
    const struct comm *comm = transfer ? transfer->comm : awaited.comm;
    if (!comm)
        return;
    objects_lock();
    if (comm->name && *comm->name)
        snprintf(record->comm, sizeof record->comm, "%s", comm->name);
    else
        snprintf(record->comm, sizeof record->comm, "communicator %04x of size %d",
                 (unsigned)(comm->context / CONTEXT_USE_COUNT & 0xffff), comm->size);
    objects_unlock();
    if (!transfer || transfer->context != comm->context + CONTEXT_USER)
        return;
    record->tag = transfer->tag == MPI_ANY_TAG ? WAIT_ANY : transfer->tag;
    if (transfer->rank == MPI_ANY_SOURCE)
        record->peer = WAIT_ANY;
    else if (group_peer(comm->peers, transfer->rank) < job.self.size)
        record->peer = group_peer(comm->peers, transfer->rank);
}

static bool may_wait_for_outsider(const char *call)
{
    static const char *const calls[] = {
        "MPI_Comm_accept", "MPI_Comm_connect",        "MPI_Comm_join",
        "MPI_Comm_spawn",  "MPI_Comm_spawn_multiple", NULL,
    };
    return !call || text_is_among(call, calls) || peers_any_foreign();
}

/* 0 if unknown. */
static long count_threads(void)
{
    long count = 0;
    FILE *status = fopen("/proc/self/status", "re");
    if (!status)
        return 0;
    for (char line[256]; !count && fgets(line, sizeof line, status);) {
        const char *digits = text_after(line, "Threads:");
        count = digits ? strtol(digits, NULL, 10) : 0;
    }
    fclose(status);
    return count;
}

static bool has_bytes_in_flight(struct channel *channel)
{
    bool found = false;
    channel_lock(channel);
    for (struct list_link *link = channel->all_endpoints.first; link && !found; link = link->next) {
        const struct endpoint *endpoint = CONTAINER_OF(link, struct endpoint, in_channel);
        found = !endpoint->is_local && !endpoint->lost && !tcp_is_flushed(&endpoint->tcp);
    }
    channel_unlock(channel);
    return found;
}

/* Serial channels have no lock, so they are looked at only once we know that we are alone. */
static bool depends_on_ranks_alone(const char *call)
{
    if (may_wait_for_outsider(call) || count_threads() != 1 + idle_threads)
        return false;
    for (int index = 0; index < CHANNELS_MAX; index++) {
        struct channel *channel = channel_if_made(index);
        if (channel && has_bytes_in_flight(channel))
            return false;
    }
    return true;
}

static void tell(struct wait_record *record, int64_t now)
{
    const char *call = find_call();
    snprintf(record->call, sizeof record->call, "%s", call ? call : "MPI");
    if (!depends_on_ranks_alone(call))
        self.since = now;
    int64_t moved = last_movement;
    int64_t quiet = now - MAX(self.since, moved);
    record->quiet_ms = (uint32_t)MAX(0, MIN(quiet / MILLISECOND, INT32_MAX));
    has_told = true;
    wireup_tell_wait(record);
}

bool stall_continue(struct channel *channel, struct awaited awaited)
{
    if (self.is_idle)
        return false;
    int64_t now = clock_nanoseconds();
    /* Naps are short, so we have been suspended. */
    if (now - self.last_nap > WAIT_LEASE_MS * MILLISECOND)
        self.since = now;
    self.last_nap = now;
    if (now < self.due || !text_after(job.self.job, OWN_JOB_PREFIX))
        return false;
    self.due = now + WAIT_RENEWAL_MS * MILLISECOND;
    struct wait_record record = {.peer = WAIT_NONE, .tag = WAIT_NONE};
    describe(awaited, &record);
    channel_unlock(channel);
    tell(&record, now);
    channel_lock(channel);
    return true;
}
