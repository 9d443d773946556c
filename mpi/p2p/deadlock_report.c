#include "mpi/p2p/deadlock_report.h"

#include "base/text.h"
#include "mpi/device/loader_watch.h"
#include "mpi/p2p/endpoint.h"
#include "mpi/util/thread_idle.h"
#include "mpi/util/timing.h"
#include "mpi/wireup/peers.h"
#include "mpi/wireup/wireup.h"
#include "pmi_wire/extensions.h"

#include <dlfcn.h>
#include <stdio.h>
#include <sys/param.h>
#include <unwind.h>

#define REPORT_AFTER SECOND

static _Thread_local struct {
    bool is_idle;
    int64_t since; /* of the wait, or of the last sign that something else could end it */
    int64_t due;
    int64_t last_sleep;
} self;

static _Atomic int64_t last_movement;
static atomic_bool has_reported;

void deadlock_report_set_idle(bool is_idle)
{
    self.is_idle = is_idle;
    thread_idle_exempt_self(is_idle);
}

void deadlock_report_begin(void)
{
    self.since = self.last_sleep = timing_now();
    self.due = self.since + REPORT_AFTER;
}

static void withdraw_report(void)
{
    if (has_reported && atomic_exchange(&has_reported, false))
        wireup_tell_wait(&(struct wait_record){.peer = WAIT_NONE, .tag = WAIT_NONE});
}

void deadlock_report_break(void)
{
    last_movement = timing_now();
    if (!self.is_idle)
        withdraw_report();
}

struct call_search {
    __typeof__(_Unwind_GetIP) *address_of;
    const char *name;
};

static _Unwind_Reason_Code keep_if_call(struct _Unwind_Context *frame, void *arg)
{
    struct call_search *search = arg;
    Dl_info place;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    if (!dladdr((char *)search->address_of(frame) - 1, &place) || !place.dli_sname)
        return _URC_NO_REASON;
    const char *name = place.dli_sname + (place.dli_sname[0] == 'P');
    if (!text_after(name, "MPI_") && !text_after(name, "MPIX_"))
        return _URC_NO_REASON;
    search->name = name;
    return _URC_END_OF_STACK;
}

/* The entry points are all that we export, so the stack names the call at no cost to it. Linking
 * the unwinder would slow every program's start, and musl has no backtrace(3) to load it for us. */
static const char *find_call(void)
{
    static void *_Atomic unwinder;
    if (!unwinder)
        unwinder = loader_open_quietly("libgcc_s.so.1", 0);
    if (!unwinder)
        return NULL;
    __typeof__(_Unwind_Backtrace) *walk = dlsym(unwinder, "_Unwind_Backtrace");
    struct call_search search = {.address_of = dlsym(unwinder, "_Unwind_GetIP")};
    walk(keep_if_call, &search);
    return search.name;
}

static void describe(struct awaited awaited, struct wait_record *record)
{
    const struct transfer *transfer = awaited.transfer;
    const struct comm *comm = transfer ? transfer->comm : awaited.comm;
    if (!comm)
        return;
    if (comm->serves)
        comm = comm->serves;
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

static bool is_awaited(const struct transfer *send, struct awaited awaited)
{
    if (awaited.transfer)
        return send == awaited.transfer;
    return send->comm == awaited.comm && send->context % CONTEXT_USE_COUNT != CONTEXT_USER;
}

/* The limit on credit that keeps an awaited send from going at once, or 0. */
static int64_t find_limit(const struct vci *vci, struct awaited awaited)
{
    for (struct list_link *link = vci->all_endpoints.first; link; link = link->next) {
        const struct endpoint *endpoint = CONTAINER_OF(link, struct endpoint, in_vci);
        for (struct list_link *one = endpoint->transfers.first; one; one = one->next) {
            const struct transfer *send = CONTAINER_OF(one, struct transfer, link);
            if (send->state == TRANSFER_RTS_SENT && send->lacks_credit && is_awaited(send, awaited))
                return endpoint->borrowing.limit;
        }
    }
    return 0;
}

static bool may_wait_for_outsider(const char *call)
{
    static const char *const calls[] = {
        "MPI_Comm_accept", "MPI_Comm_connect",        "MPI_Comm_join",
        "MPI_Comm_spawn",  "MPI_Comm_spawn_multiple", NULL,
    };
    return !call || text_is_among(call, calls) || peers_any_foreign();
}

static bool has_bytes_in_flight(const struct vci *vci)
{
    for (struct list_link *link = vci->all_endpoints.first; link; link = link->next) {
        const struct endpoint *endpoint = CONTAINER_OF(link, struct endpoint, in_vci);
        if (!endpoint->lost && !endpoint_is_delivered(endpoint))
            return true;
    }
    return false;
}

/* For a VCI that is not the caller's. A serial one has no lock to keep its user out. Nor do we
 * wait for a lock, whose holder may be parked in a callback of the program's. */
static bool may_have_bytes_in_flight(struct vci *vci, bool has_other_waiters)
{
    if (!lock_try(&vci->lock))
        return true;
    /* To ask the peers would be in vain, since nobody may poll there for the answers. */
    bool found = (vci->serial && has_other_waiters) ||
                 (vci_must_acknowledge(vci) ? vci->network->needs_polls : has_bytes_in_flight(vci));
    lock_release(&vci->lock);
    return found;
}

static bool others_may_have_bytes_in_flight(const struct vci *own, bool has_other_waiters)
{
    for (int index = 0; index < VCIS_MAX; index++) {
        struct vci *vci = vci_if_made(index);
        if (vci && vci != own && may_have_bytes_in_flight(vci, has_other_waiters))
            return true;
    }
    return false;
}

/* For how long nothing but another rank could have ended the wait. Other VCIs are looked at
 * only once we know that no thread is busy in them. */
static int64_t measure_quiet(const struct vci *own, const char *call, int64_t now)
{
    if (may_wait_for_outsider(call))
        self.since = now;
    int64_t moved = last_movement;
    struct thread_idle thread_idle = thread_idle_look(MAX(self.since, moved), now);
    if (thread_idle.since >= thread_idle.until)
        return 0;
    if (others_may_have_bytes_in_flight(own, thread_idle.has_other_waiters)) {
        self.since = now;
        return 0;
    }
    return thread_idle.until - thread_idle.since;
}

static void report(const struct vci *own, struct wait_record *record, int64_t now)
{
    const char *call = find_call();
    snprintf(record->call, sizeof record->call, "%s", call ? call : "MPI");
    record->quiet_ms = (uint32_t)MIN(measure_quiet(own, call, now) / MILLISECOND, INT32_MAX);
    has_reported = true;
    wireup_tell_wait(record);
}

bool deadlock_report_continue(struct vci *vci, struct awaited awaited)
{
    if (self.is_idle)
        return false;
    int64_t now = timing_now();
    /* Each sleep is short, so the process has been suspended. */
    if (now - self.last_sleep > WAIT_LEASE_MS * MILLISECOND)
        self.since = now;
    self.last_sleep = now;
    if (now < self.due || !text_after(job.self.job, OWN_JOB_PREFIX))
        return false;
    self.due = now + WAIT_RENEWAL_MS * MILLISECOND;
    struct wait_record record = {.peer = WAIT_NONE, .tag = WAIT_NONE};
    describe(awaited, &record);
    int64_t limit = find_limit(vci, awaited);
    record.limit_kib = (uint32_t)MIN(howmany(limit, 1024), UINT32_MAX);
    if (has_bytes_in_flight(vci))
        self.since = now;
    vci_unlock_briefly(vci);
    report(vci, &record, now);
    vci_lock(vci);
    return true;
}
