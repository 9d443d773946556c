/* The calls that wait for requests, test them, or only look at them. */
#include "mpi/api/calls.h"
#include "mpi/object/checks.h"
#include "mpi/p2p/request.h"
#include "mpi/p2p/waiting.h"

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

/* Of an active request. */
HOT bool has_ended(struct request *request, enum completion_mode mode)
{
    struct vci *vci = request->vci;
    vci_lock(vci);
    struct backoff backoff = {0};
    while (request->running && mode == WAIT)
        vci_wait_for(vci, &backoff, awaited_in(request));
    if (request->running)
        vci_test(vci);
    bool ended = !request->running;
    vci_unlock(vci);
    return ended;
}

static bool is_running(struct request *request)
{
    vci_lock(request->vci);
    bool running = request->running;
    vci_unlock(request->vci);
    return running;
}

static int report_through_class(struct request *request, MPI_Status *status)
{
    struct status_room room = {0};
    if (status == MPI_STATUS_IGNORE)
        status = (MPI_Status *)&room;
    int error;
    mpi_status_get_error(status, &error);
    store_empty(status);
    int code = request->class->report(request, status);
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

/* Tells the user how *REQUEST has ended, and makes it NULL if that was its last use. */
HOT int collect(struct request **request, MPI_Status *status, enum completion_mode mode)
{
    struct request *ended = *request;
    int code = report(ended, status);
    if (mode == PEEK)
        return code;
    ended->active = false;
    if (ended->class->start)
        return code;
    int released = UNLIKELY(ended->class->release) ? ended->class->release(ended) : MPI_SUCCESS;
    struct vci *vci = ended->vci;
    vci_lock(vci);
    request_destroy(ended);
    vci_unlock(vci);
    *request = NULL;
    return code ? code : released;
}

static inline int complete_one(struct request **request, int *flag, MPI_Status *status,
                               enum completion_mode mode)
{
    if (!*request || !(*request)->active) {
        *flag = true;
        store_empty(status);
        return MPI_SUCCESS;
    }
    if (UNLIKELY((*request)->class->is_enqueued))
        return request_refuse_enqueued(*request);
    *flag = has_ended(*request, mode);
    return *flag ? collect(request, status, mode) : MPI_SUCCESS;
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

/* The arguments of a call on several requests. */
struct request_batch {
    enum completion_mode mode;
    int count;
    struct request **requests; /* each becomes NULL after its last use */
    MPI_Status *statuses;
    uint64_t vcis; /* a bit for each that a request has */
    int reported;
    bool failed;
};

HOT struct request *active_at(const struct request_batch *batch, int index)
{
    struct request *request = batch->requests[index];
    return request && request->active ? request : NULL;
}

static inline int check_batch(struct request_batch *batch)
{
    if (batch->count > 0 && batch->statuses != MPI_STATUSES_IGNORE && !batch->statuses)
        return check_pointer(batch->statuses, "array_of_statuses");
    for (int i = 0; i < batch->count; i++) {
        const struct request *request = batch->requests[i];
        if (request && UNLIKELY(request->class->is_enqueued))
            return request_refuse_enqueued(request);
        if (request)
            batch->vcis |= vci_bit(request->vci);
    }
    return MPI_SUCCESS;
}

/* The statuses get their MPI_ERROR only if the call fails. */
static void note_failure(struct request_batch *batch, int code)
{
    if (batch->statuses != MPI_STATUSES_IGNORE) {
        for (int i = 0; !batch->failed && i < batch->reported; i++)
            mpi_status_set_error(status_at(batch->statuses, i), MPI_SUCCESS);
        mpi_status_set_error(status_at(batch->statuses, batch->reported), abi_error_out(code));
    }
    batch->failed = true;
}

/* Fills the next status from the request at INDEX, which has ended or is NULL. */
HOT void collect_next(struct request_batch *batch, int index, struct request *request)
{
    MPI_Status *status = status_at(batch->statuses, batch->reported);
    int code = MPI_SUCCESS;
    if (request)
        code = collect(&batch->requests[index], status, batch->mode);
    else
        store_empty(status);
    if (UNLIKELY(code || batch->failed))
        note_failure(batch, code);
    batch->reported++;
}

/* The text of the last failure is kept, and is shown with this error class. */
static int batch_result(const struct request_batch *batch)
{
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
        if (backoff)
            vci_wait_among_others(vci, backoff);
        else
            vci_test(vci);
        vci_unlock(vci);
    }
}

/* One request's peer may first need us to move another's VCI. */
static void await_across_vcis(const struct request_batch *batch)
{
    struct backoff backoff = {0};
    for (int i = 0; i < batch->count; i++) {
        struct request *request = active_at(batch, i);
        while (request && is_running(request)) {
            visit_vcis(batch->vcis, batch->mode == WAIT ? &backoff : NULL);
            if (batch->mode != WAIT)
                return;
        }
    }
}

static int complete_all(struct request_batch batch, int *flag)
{
    int code = check_batch(&batch);
    if (code)
        return code;
    if (UNLIKELY(!is_one_vci(batch.vcis)))
        await_across_vcis(&batch);
    *flag = true;
    for (int i = 0; batch.mode != WAIT && *flag && i < batch.count; i++) {
        struct request *request = active_at(&batch, i);
        *flag = !request || has_ended(request, batch.mode);
    }
    for (int i = 0; *flag && i < batch.count; i++) {
        struct request *request = active_at(&batch, i);
        if (request)
            has_ended(request, WAIT);
        collect_next(&batch, i, request);
    }
    return batch_result(&batch);
}

enum {
    NONE_ACTIVE = -1,
    NONE_ENDED = -2
};

/* The index of the first request that has ended, or one of the two above. Adds the VCIs of the
 * others to *VCIS. */
static int find_ended(const struct request_batch *batch, uint64_t *vcis)
{
    int found = NONE_ACTIVE;
    for (int i = 0; i < batch->count; i++) {
        struct request *request = active_at(batch, i);
        if (request && !is_running(request))
            return i;
        if (request) {
            *vcis |= vci_bit(request->vci);
            found = NONE_ENDED;
        }
    }
    return found;
}

/* Under VCI's lock, so that no end slips in between this and a sleep. */
static bool all_run(const struct request_batch *batch, const struct vci *vci)
{
    for (int i = 0; i < batch->count; i++) {
        const struct request *request = active_at(batch, i);
        if (request && request->vci == vci && !request->running)
            return false;
    }
    return true;
}

/* There must be one. */
static const struct request *first_active(const struct request_batch *batch)
{
    int index = 0;
    while (!active_at(batch, index))
        index++;
    return active_at(batch, index);
}

static int await_any(const struct request_batch *batch)
{
    uint64_t vcis = 0;
    int index = find_ended(batch, &vcis);
    if (index != NONE_ENDED)
        return index;
    if (batch->mode == WAIT && is_one_vci(vcis)) {
        struct vci *vci = vci_at(__builtin_ctzll(vcis));
        struct backoff backoff = {0};
        vci_lock(vci);
        const struct request *first = first_active(batch);
        while (all_run(batch, vci))
            vci_wait_for(vci, &backoff, awaited_in(first));
        vci_unlock(vci);
        return find_ended(batch, &vcis);
    }
    struct backoff backoff = {0};
    do {
        visit_vcis(vcis, batch->mode == WAIT ? &backoff : NULL);
        index = find_ended(batch, &vcis);
    } while (index == NONE_ENDED && batch->mode == WAIT);
    return index;
}

static int complete_any(struct request_batch batch, int *index, int *flag, MPI_Status *status)
{
    batch.statuses = MPI_STATUSES_IGNORE;
    int code = check_batch(&batch);
    if (code)
        return code;
    int found = await_any(&batch);
    *flag = found != NONE_ENDED;
    *index = found >= 0 ? found : MPI_UNDEFINED;
    if (found == NONE_ACTIVE)
        store_empty(status);
    struct request *request = found >= 0 ? active_at(&batch, found) : NULL;
    return request ? collect(&batch.requests[found], status, batch.mode) : MPI_SUCCESS;
}

static int complete_some(struct request_batch batch, int *outcount, int indices[])
{
    int code = batch.count > 0 ? check_pointer(indices, "array_of_indices") : MPI_SUCCESS;
    if (code || (code = check_batch(&batch)))
        return code;
    int first = await_any(&batch);
    for (int i = first; first >= 0 && i < batch.count; i++) {
        struct request *request = active_at(&batch, i);
        if (request && !is_running(request)) {
            indices[batch.reported] = i;
            collect_next(&batch, i, request);
        }
    }
    *outcount = first == NONE_ACTIVE ? MPI_UNDEFINED : batch.reported;
    return batch_result(&batch);
}

static struct request_batch batch_of(enum completion_mode mode, int count,
                                     struct request *requests[], MPI_Status *statuses)
{
    return (struct request_batch){mode, count, requests, statuses, 0, 0, false};
}

int mpi_waitall(int count, struct request *array_of_requests[], MPI_Status *array_of_statuses)
{
    int flag;
    return complete_all(batch_of(WAIT, count, array_of_requests, array_of_statuses), &flag);
}

int mpi_testall(int count, struct request *array_of_requests[], int *flag,
                MPI_Status *array_of_statuses)
{
    return complete_all(batch_of(TEST, count, array_of_requests, array_of_statuses), flag);
}

int mpi_request_get_status_all(int count, struct request *array_of_requests[], int *flag,
                               MPI_Status *array_of_statuses)
{
    return complete_all(batch_of(PEEK, count, array_of_requests, array_of_statuses), flag);
}

int mpi_waitany(int count, struct request *array_of_requests[], int *index, MPI_Status *status)
{
    int flag;
    return complete_any(batch_of(WAIT, count, array_of_requests, NULL), index, &flag, status);
}

int mpi_testany(int count, struct request *array_of_requests[], int *index, int *flag,
                MPI_Status *status)
{
    return complete_any(batch_of(TEST, count, array_of_requests, NULL), index, flag, status);
}

int mpi_request_get_status_any(int count, struct request *array_of_requests[], int *index,
                               int *flag, MPI_Status *status)
{
    return complete_any(batch_of(PEEK, count, array_of_requests, NULL), index, flag, status);
}

int mpi_waitsome(int incount, struct request *array_of_requests[], int *outcount,
                 int array_of_indices[], MPI_Status *array_of_statuses)
{
    return complete_some(batch_of(WAIT, incount, array_of_requests, array_of_statuses), outcount,
                         array_of_indices);
}

int mpi_testsome(int incount, struct request *array_of_requests[], int *outcount,
                 int array_of_indices[], MPI_Status *array_of_statuses)
{
    return complete_some(batch_of(TEST, incount, array_of_requests, array_of_statuses), outcount,
                         array_of_indices);
}

int mpi_request_get_status_some(int incount, struct request *array_of_requests[], int *outcount,
                                int array_of_indices[], MPI_Status *array_of_statuses)
{
    return complete_some(batch_of(PEEK, incount, array_of_requests, array_of_statuses), outcount,
                         array_of_indices);
}
