/* The calls that wait for requests, test them, or only look at them. */
#include "mpi/api/calls.h"
#include "mpi/api/checks.h"
#include "mpi/core/request.h"
#include "mpi/p2p/waiting.h"

enum manner {
    WAIT,
    TEST,
    PEEK, /* as TEST, but leaves the request as it is */
};

static void store_empty(MPI_Status *status)
{
    status_store(status, &OUTCOME_EMPTY);
    if (status != MPI_STATUS_IGNORE)
        status->MPI_ERROR = MPI_SUCCESS;
}

HOT struct awaited awaited_in(const struct request *request)
{
    const struct transfer *transfer = &request->transfer;
    return (struct awaited){request->comm, transfer_is_done(transfer) ? NULL : transfer};
}

/* Of an active request. */
HOT bool has_ended(struct request *request, enum manner manner)
{
    struct channel *channel = request->channel;
    channel_lock(channel);
    struct patience patience = {0};
    while (request->running && manner == WAIT)
        channel_wait_for(channel, &patience, awaited_in(request));
    if (request->running)
        channel_test(channel);
    bool ended = !request->running;
    channel_unlock(channel);
    return ended;
}

static bool is_running(struct request *request)
{
    channel_lock(request->channel);
    bool running = request->running;
    channel_unlock(request->channel);
    return running;
}

static int report_through_class(struct request *request, MPI_Status *status)
{
    MPI_Status reported = {.MPI_ERROR = MPI_SUCCESS};
    store_empty(&reported);
    int code = request->class->report(request, &reported);
    if (status != MPI_STATUS_IGNORE) {
        reported.MPI_ERROR = status->MPI_ERROR;
        *status = reported;
    }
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
HOT int collect(struct request **request, MPI_Status *status, enum manner manner)
{
    struct request *ended = *request;
    int code = report(ended, status);
    if (manner == PEEK)
        return code;
    ended->active = false;
    if (ended->class->start)
        return code;
    int released = UNLIKELY(ended->class->release) ? ended->class->release(ended) : MPI_SUCCESS;
    struct channel *channel = ended->channel;
    channel_lock(channel);
    request_destroy(ended);
    channel_unlock(channel);
    *request = NULL;
    return code ? code : released;
}

static inline int complete_one(struct request **request, int *flag, MPI_Status *status,
                               enum manner manner)
{
    if (!*request || !(*request)->active) {
        *flag = true;
        store_empty(status);
        return MPI_SUCCESS;
    }
    if (UNLIKELY((*request)->class->is_enqueued))
        return request_refuse_enqueued(*request);
    *flag = has_ended(*request, manner);
    return *flag ? collect(request, status, manner) : MPI_SUCCESS;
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
struct batch {
    enum manner manner;
    int count;
    MPI_Request *handles; /* not written under PEEK */
    MPI_Status *statuses;
    uint64_t channels; /* a bit for each that a request has */
    int reported;
    bool failed;
};

HOT struct request *active_at(const struct batch *batch, int index)
{
    struct request *request = OBJECT_FIND(OBJECT_REQUEST, batch->handles[index]);
    return request && request->active ? request : NULL;
}

static inline int check_batch(struct batch *batch)
{
    if (batch->count > 0 && !batch->handles)
        return check_pointer(batch->handles, "array_of_requests");
    if (batch->count > 0 && batch->statuses != MPI_STATUSES_IGNORE && !batch->statuses)
        return check_pointer(batch->statuses, "array_of_statuses");
    for (int i = 0; i < batch->count; i++) {
        const struct request *request = OBJECT_FIND(OBJECT_REQUEST, batch->handles[i]);
        if (!request && batch->handles[i] != MPI_REQUEST_NULL)
            return fail(MPI_ERR_REQUEST, "array_of_requests[%d] is not a request", i);
        if (request && UNLIKELY(request->class->is_enqueued))
            return request_refuse_enqueued(request);
        if (request)
            batch->channels |= channel_bit(request->channel);
    }
    return MPI_SUCCESS;
}

HOT int collect_at(struct batch *batch, int index, struct request *request, MPI_Status *status)
{
    int code = collect(&request, status, batch->manner);
    if (!request)
        batch->handles[index] = MPI_REQUEST_NULL;
    return code;
}

/* The statuses get their MPI_ERROR only if the call fails. */
static void note_failure(struct batch *batch, int code)
{
    if (batch->statuses != MPI_STATUSES_IGNORE) {
        for (int i = 0; !batch->failed && i < batch->reported; i++)
            batch->statuses[i].MPI_ERROR = MPI_SUCCESS;
        batch->statuses[batch->reported].MPI_ERROR = code;
    }
    batch->failed = true;
}

/* Fills the next status from the request at INDEX, which has ended or is NULL. */
HOT void collect_next(struct batch *batch, int index, struct request *request)
{
    bool ignored = batch->statuses == MPI_STATUSES_IGNORE;
    MPI_Status *status = ignored ? MPI_STATUS_IGNORE : &batch->statuses[batch->reported];
    int code = MPI_SUCCESS;
    if (request)
        code = collect_at(batch, index, request, status);
    else
        store_empty(status);
    if (UNLIKELY(code || batch->failed))
        note_failure(batch, code);
    batch->reported++;
}

/* The words of the last failure stay, and go with this class. */
static int batch_result(const struct batch *batch)
{
    return batch->failed ? MPI_ERR_IN_STATUS : MPI_SUCCESS;
}

static bool is_one_channel(uint64_t channels)
{
    return (channels & (channels - 1)) == 0;
}

/* With no PATIENCE it does not wait. */
static void visit_channels(uint64_t channels, struct patience *patience)
{
    for (; channels; channels &= channels - 1) {
        struct channel *channel = channel_at(__builtin_ctzll(channels));
        channel_lock(channel);
        if (patience)
            channel_wait_among_others(channel, patience);
        else
            channel_test(channel);
        channel_unlock(channel);
    }
}

/* One request's peer may first need us to move another's channel. */
static void await_across_channels(const struct batch *batch)
{
    struct patience patience = {0};
    for (int i = 0; i < batch->count; i++) {
        struct request *request = active_at(batch, i);
        while (request && is_running(request)) {
            visit_channels(batch->channels, batch->manner == WAIT ? &patience : NULL);
            if (batch->manner != WAIT)
                return;
        }
    }
}

static int complete_all(struct batch batch, int *flag)
{
    int code = check_batch(&batch);
    if (code)
        return code;
    if (UNLIKELY(!is_one_channel(batch.channels)))
        await_across_channels(&batch);
    *flag = true;
    for (int i = 0; batch.manner != WAIT && *flag && i < batch.count; i++) {
        struct request *request = active_at(&batch, i);
        *flag = !request || has_ended(request, batch.manner);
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

/* The index of the first request that has ended, or one of the two above. Adds the channels of the
 * others to *CHANNELS. */
static int find_ended(const struct batch *batch, uint64_t *channels)
{
    int found = NONE_ACTIVE;
    for (int i = 0; i < batch->count; i++) {
        struct request *request = active_at(batch, i);
        if (request && !is_running(request))
            return i;
        if (request) {
            *channels |= channel_bit(request->channel);
            found = NONE_ENDED;
        }
    }
    return found;
}

/* Under CHANNEL's lock, so that no end slips in between this and a sleep. */
static bool all_run(const struct batch *batch, const struct channel *channel)
{
    for (int i = 0; i < batch->count; i++) {
        const struct request *request = active_at(batch, i);
        if (request && request->channel == channel && !request->running)
            return false;
    }
    return true;
}

/* There must be one. */
static const struct request *first_active(const struct batch *batch)
{
    int index = 0;
    while (!active_at(batch, index))
        index++;
    return active_at(batch, index);
}

static int await_any(const struct batch *batch)
{
    uint64_t channels = 0;
    int index = find_ended(batch, &channels);
    if (index != NONE_ENDED)
        return index;
    if (batch->manner == WAIT && is_one_channel(channels)) {
        struct channel *channel = channel_at(__builtin_ctzll(channels));
        struct patience patience = {0};
        channel_lock(channel);
        const struct request *first = first_active(batch);
        while (all_run(batch, channel))
            channel_wait_for(channel, &patience, awaited_in(first));
        channel_unlock(channel);
        return find_ended(batch, &channels);
    }
    struct patience patience = {0};
    do {
        visit_channels(channels, batch->manner == WAIT ? &patience : NULL);
        index = find_ended(batch, &channels);
    } while (index == NONE_ENDED && batch->manner == WAIT);
    return index;
}

static int complete_any(struct batch batch, int *index, int *flag, MPI_Status *status)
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
    return request ? collect_at(&batch, found, request, status) : MPI_SUCCESS;
}

static int complete_some(struct batch batch, int *outcount, int indices[])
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

static struct batch batch_of(enum manner manner, int count, const MPI_Request handles[],
                             MPI_Status *statuses)
{
    return (struct batch){manner, count, (MPI_Request *)handles, statuses, 0, 0, false};
}

int mpi_waitall(int count, MPI_Request array_of_requests[], MPI_Status *array_of_statuses)
{
    int flag;
    return complete_all(batch_of(WAIT, count, array_of_requests, array_of_statuses), &flag);
}

int mpi_testall(int count, MPI_Request array_of_requests[], int *flag,
                MPI_Status *array_of_statuses)
{
    return complete_all(batch_of(TEST, count, array_of_requests, array_of_statuses), flag);
}

int mpi_request_get_status_all(int count, const MPI_Request array_of_requests[], int *flag,
                               MPI_Status *array_of_statuses)
{
    return complete_all(batch_of(PEEK, count, array_of_requests, array_of_statuses), flag);
}

int mpi_waitany(int count, MPI_Request array_of_requests[], int *index, MPI_Status *status)
{
    int flag;
    return complete_any(batch_of(WAIT, count, array_of_requests, NULL), index, &flag, status);
}

int mpi_testany(int count, MPI_Request array_of_requests[], int *index, int *flag,
                MPI_Status *status)
{
    return complete_any(batch_of(TEST, count, array_of_requests, NULL), index, flag, status);
}

int mpi_request_get_status_any(int count, const MPI_Request array_of_requests[], int *index,
                               int *flag, MPI_Status *status)
{
    return complete_any(batch_of(PEEK, count, array_of_requests, NULL), index, flag, status);
}

int mpi_waitsome(int incount, MPI_Request array_of_requests[], int *outcount,
                 int array_of_indices[], MPI_Status *array_of_statuses)
{
    return complete_some(batch_of(WAIT, incount, array_of_requests, array_of_statuses), outcount,
                         array_of_indices);
}

int mpi_testsome(int incount, MPI_Request array_of_requests[], int *outcount,
                 int array_of_indices[], MPI_Status *array_of_statuses)
{
    return complete_some(batch_of(TEST, incount, array_of_requests, array_of_statuses), outcount,
                         array_of_indices);
}

int mpi_request_get_status_some(int incount, const MPI_Request array_of_requests[], int *outcount,
                                int array_of_indices[], MPI_Status *array_of_statuses)
{
    return complete_some(batch_of(PEEK, incount, array_of_requests, array_of_statuses), outcount,
                         array_of_indices);
}
