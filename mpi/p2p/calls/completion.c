/* The calls that wait for requests, test them, or only look at them. */
#include "mpi/api/calls.h"
#include "mpi/object/checks.h"
#include "mpi/p2p/request.h"
#include "mpi/p2p/simulation.h"
#include "mpi/p2p/waiting.h"
#include "mpi/util/timing.h"

enum completion_mode {
    WAIT,
    TEST,
    PEEK, /* as TEST, but leaves the request as it is */
};

static void store_empty(MPI_Status *status)
{
    status_store(status, &OUTCOME_EMPTY);
    if (status != MPI_STATUS_IGNORE)
        mpi_status_set_error(status, MPI_SUCCESS);
}

HOT struct awaited awaited_in(const struct request *request)
{
    const struct transfer *transfer = &request->transfer;
    return (struct awaited){request->comm, transfer_is_done(transfer) ? NULL : transfer};
}

/* For a request that is about to be waited for. If no other thread can cancel it, nobody can. */
HOT void rule_out_cancel(struct request *request)
{
    if (UNLIKELY(transfer_is_deferred(&request->transfer)) && !threads_are_multiple)
        request->transfer.revocation = REVOKE_NEVER;
}

/* Of an active request, under its VCI's lock. */
HOT bool has_ended(struct request *request, enum completion_mode mode)
{
    if (!request->running)
        return true;
    if (mode != WAIT) {
        vci_test(request->vci);
        return !request->running;
    }
    rule_out_cancel(request);
    struct backoff backoff = {0};
    while (request->running)
        vci_wait_for(request->vci, &backoff, awaited_in(request));
    return true;
}

static int report_through_class(struct request *request, MPI_Status *status)
{
    struct status_room room = {0};
    if (status == MPI_STATUS_IGNORE)
        status = (MPI_Status *)&room;
    int error;
    mpi_status_get_error(status, &error);
    store_empty(status);
    vci_unlock(request->vci);
    int code = request->class->report(request, status);
    vci_lock(request->vci);
    mpi_status_set_error(status, error);
    return code;
}

HOT int report(struct request *request, MPI_Status *status)
{
    int code;
    if (UNLIKELY(request->class->report)) {
        code = report_through_class(request, status);
    } else {
        status_store(status, &request->outcome);
        code = outcome_result(&request->outcome);
    }
    if (UNLIKELY(code))
        error_blame((struct object *)request->comm);
    return code;
}

static int release_through_class(struct request *request)
{
    vci_unlock(request->vci);
    int code = request->class->release(request);
    vci_lock(request->vci);
    return code;
}

/* Tells the user how *REQUEST has ended, and makes it NULL if that was its last use. Under its
 * VCI's lock. */
HOT int collect(struct request **request, MPI_Status *status, enum completion_mode mode)
{
    struct request *ended = *request;
    int code = report(ended, status);
    if (mode == PEEK)
        return code;
    ended->active = false;
    if (ended->class->start)
        return code;
    int released = UNLIKELY(ended->class->release) ? release_through_class(ended) : MPI_SUCCESS;
    request_destroy(ended);
    *request = NULL;
    return code ? code : released;
}

HOT int complete_one(struct request **request, int *flag, MPI_Status *status,
                     enum completion_mode mode)
{
    if (!*request || !(*request)->active) {
        *flag = true;
        store_empty(status);
        return MPI_SUCCESS;
    }
    if (UNLIKELY((*request)->class->is_enqueued))
        return request_refuse_enqueued(*request);
    struct vci *vci = (*request)->vci;
    vci_lock(vci);
    *flag = has_ended(*request, mode);
    int code = *flag ? collect(request, status, mode) : MPI_SUCCESS;
    vci_unlock(vci);
    return code;
}

int mpi_wait(struct request **request, MPI_Status *status)
{
    int flag;
    return complete_one(request, &flag, status, WAIT);
}

int mpi_test(struct request **request, int *flag, MPI_Status *status)
{
    return complete_one(request, flag, status, TEST);
}

int mpi_request_get_status(struct request *request, int *flag, MPI_Status *status)
{
    return complete_one(&request, flag, status, PEEK);
}

/* The arguments of a call on several requests. It is made where it is used, since a copy would have
 * to wait for the stores that fill it. */
struct request_batch {
    enum completion_mode mode;
    int count;
    struct request_array requests;
    MPI_Status *statuses;
    struct vci *locked; /* a run of requests of one VCI takes its lock once */
    int reported;
    bool failed;
};

HOT void unlock_batch(struct request_batch *batch)
{
    if (batch->locked)
        vci_unlock(batch->locked);
    batch->locked = NULL;
}

HOT void lock_batch(struct request_batch *batch, struct vci *vci)
{
    if (LIKELY(batch->locked == vci))
        return;
    unlock_batch(batch);
    vci_lock(vci);
    batch->locked = vci;
}

/* NULL unless it is active. Otherwise its VCI is then locked. */
HOT struct request *lock_active(struct request_batch *batch, int index)
{
    struct request *request = request_array_find(batch->requests, index);
    if (!request || !request->active)
        return NULL;
    lock_batch(batch, request->vci);
    return request;
}

/* For what request_array_find has made of a handle that is not null. */
HOT int check_element(const struct request *request, int index)
{
    if (UNLIKELY(!request))
        return request_array_refuse(index);
    return UNLIKELY(request->class->is_enqueued) ? request_refuse_enqueued(request) : MPI_SUCCESS;
}

HOT int check_statuses(const struct request_batch *batch)
{
    if (batch->count == 0 || batch->statuses == MPI_STATUSES_IGNORE)
        return MPI_SUCCESS;
    return check_pointer(batch->statuses, "array_of_statuses");
}

/* The statuses get their MPI_ERROR only if the call fails. */
static void note_failure(MPI_Status *statuses, int index, bool is_first, int code)
{
    if (statuses == MPI_STATUSES_IGNORE)
        return;
    for (int i = 0; is_first && i < index; i++)
        mpi_status_set_error(status_at(statuses, i), MPI_SUCCESS);
    mpi_status_set_error(status_at(statuses, index), abi_error_out(code));
}

/* REQUEST is what lock_active gave for INDEX, and has ended. */
HOT int collect_element(struct request_batch *batch, int index, struct request *request,
                        MPI_Status *status)
{
    if (!request) {
        store_empty(status);
        return MPI_SUCCESS;
    }
    int code = collect(&request, status, batch->mode);
    if (!request)
        request_array_clear(batch->requests, index);
    return code;
}

/* The same, into the next of the statuses. */
HOT void collect_next(struct request_batch *batch, int index, struct request *request)
{
    int code = collect_element(batch, index, request, status_at(batch->statuses, batch->reported));
    if (UNLIKELY(code || batch->failed)) {
        note_failure(batch->statuses, batch->reported, !batch->failed, code);
        batch->failed = true;
    }
    batch->reported++;
}

/* The text of the last failure is kept, and is shown with this error class. */
HOT int end_batch(struct request_batch *batch)
{
    unlock_batch(batch);
    return batch->failed ? MPI_ERR_IN_STATUS : MPI_SUCCESS;
}

static bool is_one_vci(uint64_t vcis)
{
    return (vcis & (vcis - 1)) == 0;
}

/* With no BACKOFF it does not wait. */
static void visit_vcis(uint64_t vcis, struct backoff *backoff)
{
    for (; vcis; vcis &= vcis - 1) {
        struct vci *vci = vci_at(__builtin_ctzll(vcis));
        vci_lock(vci);
        /* A simulated wait on one VCI serves the others too, so the next might never end. */
        if (backoff && !timing_is_simulated)
            vci_wait_among_others(vci, backoff);
        else
            vci_test(vci);
        vci_unlock(vci);
    }
}

/* One request's peer may first need us to move another's VCI. */
static void await_across_vcis(struct request_batch batch, uint64_t vcis)
{
    struct backoff backoff = {0};
    for (int i = 0; i < batch.count; i++) {
        for (const struct request *request;
             (request = lock_active(&batch, i)) && request->running;) {
            unlock_batch(&batch);
            visit_vcis(vcis, batch.mode == WAIT ? &backoff : NULL);
            if (batch.mode != WAIT)
                return;
        }
    }
    unlock_batch(&batch);
}

/* Deferred sends leave a task. With one thread in the program, all are in the default VCI. */
static void rule_out_cancels(struct request_batch batch)
{
    lock_batch(&batch, vci_default);
    for (int i = 0; vci_default->tasks.first && i < batch.count; i++) {
        struct request *request = request_array_find(batch.requests, i);
        if (request && request->vci == vci_default)
            rule_out_cancel(request);
    }
    unlock_batch(&batch);
}

HOT int complete_all(enum completion_mode mode, int count, struct request_array requests, int *flag,
                     MPI_Status *statuses)
{
    struct request_batch batch = {mode, count, requests, .statuses = statuses};
    uint64_t vcis = 0;
    int code = check_statuses(&batch);
    for (int i = 0; !code && i < batch.count; i++) {
        const struct request *request = request_array_find(batch.requests, i);
        if (request_array_is_null(batch.requests, i))
            continue;
        code = check_element(request, i);
        vcis |= request ? vci_bit(request->vci) : 0;
    }
    if (code)
        return code;
    if (batch.mode == WAIT && vcis && !threads_are_multiple && vci_default->network)
        rule_out_cancels(batch);
    if (UNLIKELY(!is_one_vci(vcis)))
        await_across_vcis(batch, vcis);
    *flag = true;
    for (int i = 0; batch.mode != WAIT && *flag && i < batch.count; i++) {
        struct request *request = lock_active(&batch, i);
        *flag = !request || has_ended(request, batch.mode);
    }
    int ended = *flag ? count : 0;
    for (int i = 0; i < ended; i++) {
        struct request *request = lock_active(&batch, i);
        if (request)
            has_ended(request, WAIT);
        collect_next(&batch, i, request);
    }
    return end_batch(&batch);
}

/* A search for requests that have ended. */
struct ended_search {
    int start;  /* it goes round the array from this index */
    int wanted; /* it stops at so many */
    int *indices;

    int found;
    const struct request *running; /* one of those that it has passed, or NULL */
    uint64_t vcis;                 /* of all of those */
    bool has_polled;
};

/* Handles beyond the place where it stops are not checked. */
HOT int find_ended(struct request_batch *batch, struct ended_search *search)
{
    const struct request_array requests = batch->requests;
    const struct request *running = NULL;
    uint64_t vcis = 0;
    int found = 0;
    for (int left = batch->count, i = search->start; left > 0; left--, i++) {
        i = i < batch->count ? i : 0;
        if (request_array_is_null(requests, i))
            continue;
        const struct request *request = request_array_find(requests, i);
        int code = check_element(request, i);
        if (code || !request)
            return code;
        if (!request->active)
            continue;
        lock_batch(batch, request->vci);
        if (!request->running) {
            search->indices[found++] = i;
            if (found == search->wanted)
                break;
        } else if (!running || request->vci != running->vci) {
            running = request;
            vcis |= vci_bit(request->vci);
        }
    }
    search->found = found;
    search->running = running;
    search->vcis = vcis;
    return MPI_SUCCESS;
}

/* Under VCI's lock, which has been held since the search began. Returns whether to search again. */
static bool await_an_end(struct vci *vci, const struct request *running, enum completion_mode mode)
{
    uint64_t ended = vci->requests_ended;
    struct backoff backoff = {0};
    while (mode == WAIT && vci->requests_ended == ended)
        vci_wait_for(vci, &backoff, awaited_in(running));
    if (mode != WAIT)
        vci_test(vci);
    return vci->requests_ended != ended;
}

HOT int await_any(struct request_batch *batch, struct ended_search *search)
{
    struct backoff backoff = {0};
    for (;; search->has_polled = true) {
        int code = find_ended(batch, search);
        if (code || search->found > 0 || !search->running ||
            (search->has_polled && batch->mode != WAIT))
            return code;
        if (UNLIKELY(!is_one_vci(search->vcis))) {
            unlock_batch(batch);
            visit_vcis(search->vcis, batch->mode == WAIT ? &backoff : NULL);
        } else if (!await_an_end(batch->locked, search->running, batch->mode)) {
            return MPI_SUCCESS;
        }
    }
}

/* Requests mostly end in their order. So the search of a long array begins after the last one that
 * was taken, and a loop over it does not pass the same null handles again and again. */
enum {
    SHORT_ARRAY_MAX = 32
};

static _Thread_local int next_start;

HOT int complete_any(enum completion_mode mode, int count, struct request_array requests,
                     int *index, int *flag, MPI_Status *status)
{
    struct request_batch batch = {mode, count, requests, .statuses = NULL};
    bool is_long = batch.count > SHORT_ARRAY_MAX;
    struct ended_search search = {.wanted = 1, .indices = index};
    if (is_long && next_start < batch.count)
        search.start = next_start;
    int code = await_any(&batch, &search);
    if (!code && search.found > 0) {
        if (is_long)
            next_start = batch.mode == PEEK ? *index : *index + 1;
        *flag = true;
        code = collect_element(&batch, *index, lock_active(&batch, *index), status);
    } else if (!code) {
        *index = MPI_UNDEFINED;
        *flag = !search.running;
        if (*flag)
            store_empty(status);
    }
    unlock_batch(&batch);
    return code;
}

/* The standard promises that a receive ends even if, at every call, another request has. */
HOT void poll_for_running(struct request_batch *batch, uint64_t vcis)
{
    for (; vcis; vcis &= vcis - 1) {
        struct vci *vci = vci_at(__builtin_ctzll(vcis));
        lock_batch(batch, vci);
        vci_poll(vci, true);
        if (UNLIKELY(timing_is_simulated))
            simulation_note_poll(vci);
    }
}

HOT int complete_some(enum completion_mode mode, int count, struct request_array requests,
                      int *outcount, int indices[], MPI_Status *statuses)
{
    struct request_batch batch = {mode, count, requests, .statuses = statuses};
    struct ended_search search = {.wanted = batch.count, .indices = indices};
    int code = batch.count > 0 ? check_pointer(indices, "array_of_indices") : MPI_SUCCESS;
    if (code || (code = check_statuses(&batch)) || (code = await_any(&batch, &search))) {
        unlock_batch(&batch);
        return code;
    }
    for (int i = 0; i < search.found; i++)
        collect_next(&batch, indices[i], lock_active(&batch, indices[i]));
    if (search.found > 0 && !search.has_polled)
        poll_for_running(&batch, search.vcis);
    *outcount = search.found > 0 || search.running ? search.found : MPI_UNDEFINED;
    return end_batch(&batch);
}

int mpi_waitall(int count, struct request_array array_of_requests, MPI_Status *array_of_statuses)
{
    int flag;
    return complete_all(WAIT, count, array_of_requests, &flag, array_of_statuses);
}

int mpi_testall(int count, struct request_array array_of_requests, int *flag,
                MPI_Status *array_of_statuses)
{
    return complete_all(TEST, count, array_of_requests, flag, array_of_statuses);
}

int mpi_request_get_status_all(int count, struct request_array array_of_requests, int *flag,
                               MPI_Status *array_of_statuses)
{
    return complete_all(PEEK, count, array_of_requests, flag, array_of_statuses);
}

int mpi_waitany(int count, struct request_array array_of_requests, int *index, MPI_Status *status)
{
    int flag;
    return complete_any(WAIT, count, array_of_requests, index, &flag, status);
}

int mpi_testany(int count, struct request_array array_of_requests, int *index, int *flag,
                MPI_Status *status)
{
    return complete_any(TEST, count, array_of_requests, index, flag, status);
}

int mpi_request_get_status_any(int count, struct request_array array_of_requests, int *index,
                               int *flag, MPI_Status *status)
{
    return complete_any(PEEK, count, array_of_requests, index, flag, status);
}

int mpi_waitsome(int incount, struct request_array array_of_requests, int *outcount,
                 int array_of_indices[], MPI_Status *array_of_statuses)
{
    return complete_some(WAIT, incount, array_of_requests, outcount, array_of_indices,
                         array_of_statuses);
}

int mpi_testsome(int incount, struct request_array array_of_requests, int *outcount,
                 int array_of_indices[], MPI_Status *array_of_statuses)
{
    return complete_some(TEST, incount, array_of_requests, outcount, array_of_indices,
                         array_of_statuses);
}

int mpi_request_get_status_some(int incount, struct request_array array_of_requests, int *outcount,
                                int array_of_indices[], MPI_Status *array_of_statuses)
{
    return complete_some(PEEK, incount, array_of_requests, outcount, array_of_indices,
                         array_of_statuses);
}
