/* Partitioned communication. When its request is made, the sender announces how it is divided; that
 * message is what matches the two sides. The sender's partitions then travel in a context of their
 * own, in messages that hold one or several neighbours, with the first one's number for a tag.
 *
 * Small partitions that become ready one after the other wait for each other, until they fill a
 * message or are the last, or until the next poll. background_send.h stands in for that poll. */
#include "mpi/p2p/calls/partitioned.h"

#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/datatype/device_payload.h"
#include "mpi/object/checks.h"
#include "mpi/p2p/background_send.h"
#include "mpi/p2p/endpoint.h"
#include "mpi/p2p/waiting.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    /* The bytes that are gathered for a message. From here on, its fixed cost is a small part. */
    GATHERED_MAX_LOCAL = 32 << 10,
    GATHERED_MAX_REMOTE = 128 << 10,
    /* So that the rendezvous of large partitions overlap. */
    RECEIVES_MAX = 16,
};

struct announcement {
    uint64_t context;
    uint64_t partitions;
    uint64_t partition_size;
    uint64_t span_max; /* the partitions in a message */
};

/* Neighbours that are ready, and wait to be sent. */
struct span {
    uint32_t first;
    uint32_t count;
    uint32_t limit; /* at which it is sent */
};

/* One message. */
struct piece {
    struct transfer transfer;
    struct plan *plan;
    size_t count; /* of a send's partitions */
    struct piece *next_spare;
};

struct plan {
    struct request *request; /* NULL once that is freed; the announcement may outlive it */
    struct transfer announcing;
    struct announcement announcement;
    bool announced;
    struct payload payload;
    char *packed;   /* the buffer's bytes, unless they lie in it as they are */
    int partitions; /* ours */
    bool *marks;    /* for each of the sender's partitions: it is ready, or has arrived */
    struct piece *spare_pieces;
    size_t unfinished; /* partitions */

    /* The sender's. */
    _Atomic uint64_t waiting; /* a span, which grows without the lock */
    size_t unsent;
    struct task flush; /* has no function while it is in no list */

    /* The receiver's. */
    size_t posted;
    bool is_posting;
    bool has_failed;
};

static void free_plan(struct plan *plan)
{
    for (struct piece *piece = plan->spare_pieces, *next; piece; piece = next) {
        next = piece->next_spare;
        free(piece);
    }
    object_release(plan->announcing.comm);
    free(plan->marks);
    free(plan->packed);
    free(plan);
}

static void destroy(struct request *request)
{
    struct plan *plan = request->state;
    plan->request = NULL;
    if (plan->announced)
        free_plan(plan);
}

static bool needs_packing(const struct payload *payload)
{
    return payload->type && payload->type != &device_bytes;
}

/* They are contiguous. */
static struct payload bytes_of_plan(const struct plan *plan)
{
    return plan->packed ? payload_bytes(plan->packed, plan->payload.size) : plan->payload;
}

static struct piece *take_piece(struct plan *plan, int tag, struct payload payload)
{
    struct piece *piece = plan->spare_pieces;
    if (piece)
        plan->spare_pieces = piece->next_spare;
    else
        piece = memory_zeroed(1, sizeof *piece);
    piece->plan = plan;
    transfer_init(&piece->transfer, plan->announcing.comm, CONTEXT_PARTITIONED,
                  plan->announcing.rank, tag, payload);
    piece->transfer.context = plan->announcement.context;
    return piece;
}

static void end_piece(struct piece *piece)
{
    struct plan *plan = piece->plan;
    const struct outcome *outcome = &piece->transfer.outcome;
    struct outcome *total = &plan->request->outcome;
    if (outcome->error)
        *total = *outcome;
    else if (!total->error)
        total->size += outcome->size;
    piece->next_spare = plan->spare_pieces;
    plan->spare_pieces = piece;
}

static void begin_run(struct plan *plan)
{
    plan->unfinished = plan->unsent = plan->announcement.partitions;
    memset(plan->marks, false, plan->announcement.partitions);
}

/* The sender's side. */

static int start_sending(struct request *request)
{
    struct plan *plan = request->state;
    begin_run(plan);
    if (plan->unfinished == 0)
        request_complete(request);
    return MPI_SUCCESS;
}

static void send_finished(struct transfer *transfer)
{
    struct piece *piece = CONTAINER_OF(transfer, struct piece, transfer);
    struct plan *plan = piece->plan;
    plan->unfinished -= piece->count;
    end_piece(piece);
    if (plan->unfinished == 0)
        request_complete(plan->request);
}

static void send_span(struct plan *plan, struct span span)
{
    size_t offset = span.first * plan->announcement.partition_size;
    struct payload part = bytes_of_plan(plan);
    part.base = address_add(part.base, (MPI_Aint)offset);
    part.size = span.count * plan->announcement.partition_size;
    if (plan->packed)
        payload_read(&plan->payload, offset, part.base, part.size);
    struct piece *piece = take_piece(plan, (int)span.first, part);
    piece->count = span.count;
    piece->transfer.finished = send_finished;
    plan->unsent -= span.count;
    transfer_send(&piece->transfer);
}

/* The count and the limit have 16 bits. */
static uint64_t span_to_word(struct span span)
{
    return (uint64_t)span.first << 32 | span.count << 16 | span.limit;
}

static struct span span_from_word(uint64_t word)
{
    return (struct span){word >> 32, (uint16_t)(word >> 16), (uint16_t)word};
}

static struct span take_waiting(struct plan *plan)
{
    if (!plan->flush.advance)
        return (struct span){0};
    vci_remove_task(plan->request->vci, &plan->flush);
    background_send_end(plan->request->vci);
    plan->flush.advance = NULL;
    return span_from_word(atomic_exchange(&plan->waiting, 0));
}

static bool flush_waiting(struct task *task)
{
    struct plan *plan = CONTAINER_OF(task, struct plan, flush);
    send_span(plan, take_waiting(plan));
    return true;
}

static void leave_waiting(struct plan *plan, struct span span)
{
    background_send_begin(plan->request->vci);
    plan->flush.advance = flush_waiting;
    vci_add_task(plan->request->vci, &plan->flush);
    plan->flush.only_sends = true;
    atomic_store_explicit(&plan->waiting, span_to_word(span), memory_order_release);
}

static bool is_next_to(struct span span, uint32_t partition)
{
    return span.count > 0 && (partition == span.first + span.count || partition + 1 == span.first);
}

static struct span widened(struct span span, uint32_t partition)
{
    return (struct span){MIN(span.first, partition), span.count + 1, span.limit};
}

/* Needs no lock. Fails if something would have to be sent. */
static bool try_to_join_waiting(struct plan *plan, uint32_t partition)
{
    uint64_t word = atomic_load_explicit(&plan->waiting, memory_order_relaxed);
    struct span span = span_from_word(word);
    return span.count + 1 < span.limit && is_next_to(span, partition) &&
           atomic_compare_exchange_strong(&plan->waiting, &word,
                                          span_to_word(widened(span, partition)));
}

/* A partition that breaks a span goes at once, since more may come out of order. */
static void send_or_leave_waiting(struct plan *plan, uint32_t partition)
{
    struct span span = take_waiting(plan);
    if (is_next_to(span, partition)) {
        span = widened(span, partition);
    } else if (span.count > 0) {
        send_span(plan, span);
        span = (struct span){partition, 1, 1};
    } else {
        span = (struct span){partition, 1, MIN(plan->announcement.span_max, plan->unsent)};
    }
    if (span.count == span.limit)
        send_span(plan, span);
    else
        leave_waiting(plan, span);
}

static uint64_t choose_span_max(const struct comm *comm, int dest, size_t partition_size)
{
    if (dest == MPI_PROC_NULL || partition_size == 0)
        return 1;
    const struct endpoint *endpoint = endpoint_of_rank(comm, dest);
    size_t most = MIN(endpoint->is_local ? GATHERED_MAX_LOCAL : GATHERED_MAX_REMOTE,
                      *endpoint->wire.transport->eager_limit);
    return MAX(1, MIN(most / partition_size, UINT16_MAX));
}

/* The receiver's side. */

static void receive_finished(struct transfer *transfer);

/* A receive too many would take a message of the next run. So several are posted only if each
 * message is one partition. */
static size_t receives_wanted(const struct plan *plan)
{
    size_t most = plan->announcement.span_max == 1 ? RECEIVES_MAX : 1;
    return plan->has_failed ? 0 : MIN(plan->unfinished, most);
}

/* A receive may end at once, and call this again. */
static void post_receives(struct plan *plan)
{
    if (plan->is_posting)
        return;
    plan->is_posting = true;
    while (plan->posted < receives_wanted(plan)) {
        struct piece *piece = take_piece(plan, MPI_ANY_TAG, bytes_of_plan(plan));
        piece->transfer.tag_stride = plan->announcement.partition_size;
        piece->transfer.finished = receive_finished;
        plan->posted++;
        transfer_receive(&piece->transfer);
    }
    plan->is_posting = false;
    if (plan->posted == 0)
        request_complete(plan->request);
}

static void mark_arrived(struct plan *plan, const struct transfer *receive)
{
    const struct outcome *outcome = &receive->outcome;
    size_t partition_size = plan->announcement.partition_size;
    size_t sent = outcome->error == MPI_ERR_TRUNCATE ? outcome->detail : outcome->size;
    size_t count = partition_size > 0 ? sent / partition_size : 1;
    if (plan->packed && outcome->size > 0)
        payload_write(&plan->payload, outcome->tag * partition_size, receive->payload.base,
                      outcome->size);
    memset(&plan->marks[outcome->tag], true, count);
    plan->unfinished -= count;
}

static void receive_finished(struct transfer *transfer)
{
    struct piece *piece = CONTAINER_OF(transfer, struct piece, transfer);
    struct plan *plan = piece->plan;
    if (transfer->outcome.error && transfer->outcome.error != MPI_ERR_TRUNCATE)
        plan->has_failed = true;
    else
        mark_arrived(plan, transfer);
    transfer->outcome.tag = plan->announcing.tag;
    end_piece(piece);
    plan->posted--;
    post_receives(plan);
}

static int start_receiving(struct request *request)
{
    struct plan *plan = request->state;
    if (!plan->announced)
        return MPI_SUCCESS;
    request->outcome = plan->announcing.outcome;
    request->outcome.size = 0;
    plan->has_failed = false;
    begin_run(plan);
    post_receives(plan);
    return MPI_SUCCESS;
}

/* The calls. */

static const struct request_class sending = {.start = start_sending, .destroy = destroy};
static const struct request_class receiving = {.start = start_receiving, .destroy = destroy};

static void announcement_finished(struct transfer *transfer)
{
    struct plan *plan = CONTAINER_OF(transfer, struct plan, announcing);
    plan->announced = true;
    if (!plan->request) {
        free_plan(plan);
    } else if (plan->request->class == &receiving) {
        plan->marks = memory_zeroed(plan->announcement.partitions, sizeof *plan->marks);
        if (plan->request->running)
            start_receiving(plan->request);
    }
}

static int check_division(const void *buf, int partitions, MPI_Count count,
                          const struct datatype *type)
{
    MPI_Count total;
    if (partitions < 0)
        return fail(MPI_ERR_ARG, "partitions is %d", partitions);
    if (count < 0 || __builtin_mul_overflow(count, partitions, &total))
        return fail(MPI_ERR_COUNT, "count is %ld", (long)count);
    return check_buffer(buf, total, type, "buf");
}

static struct plan *create_plan(const struct request_class *class, struct payload payload,
                                int partitions, int rank, int tag, struct comm *comm)
{
    struct plan *plan = memory_zeroed(1, sizeof *plan);
    plan->payload = payload;
    plan->partitions = partitions;
    if (needs_packing(&payload))
        plan->packed = memory_resize(NULL, payload.size, 1);
    transfer_init(&plan->announcing, object_retain(comm), CONTEXT_PARTITIONED, rank, tag,
                  payload_bytes(&plan->announcement, sizeof plan->announcement));
    plan->announcing.finished = announcement_finished;
    plan->request = request_create(class, comm->vci, comm);
    plan->request->type = object_retain(payload.type);
    plan->request->state = plan;
    return plan;
}

void partitioned_move(struct request *request, struct payload payload)
{
    struct plan *plan = request->state;
    vci_lock(request->vci);
    plan->payload = payload;
    if (needs_packing(&payload) && !plan->packed)
        plan->packed = memory_resize(NULL, payload.size, 1);
    object_release(request->type);
    request->type = object_retain(payload.type);
    vci_unlock(request->vci);
}

static uint64_t new_context(void)
{
    return comm_draw_context() / CONTEXT_USE_COUNT * CONTEXT_USE_COUNT + CONTEXT_PARTITIONED;
}

int mpi_psend_init(const void *buf, int partitions, MPI_Count count, struct datatype *datatype,
                   int dest, int tag, struct comm *comm, struct info *info UNUSED,
                   struct request **request)
{
    int code = check_division(buf, partitions, count, datatype);
    if (code)
        return code;
    vci_lock(comm->vci);
    struct plan *plan = create_plan(&sending, payload_of_user(buf, count * partitions, datatype),
                                    partitions, dest, tag, comm);
    size_t partition_size = count * datatype->size;
    plan->announcement = (struct announcement){new_context(), partitions, partition_size,
                                               choose_span_max(comm, dest, partition_size)};
    plan->marks = memory_zeroed(partitions, sizeof *plan->marks);
    *request = plan->request;
    transfer_send(&plan->announcing);
    vci_unlock(comm->vci);
    return MPI_SUCCESS;
}

int mpi_precv_init(void *buf, int partitions, MPI_Count count, struct datatype *datatype,
                   int source, int tag, struct comm *comm, struct info *info UNUSED,
                   struct request **request)
{
    int code = check_division(buf, partitions, count, datatype);
    if (code)
        return code;
    vci_lock(comm->vci);
    struct plan *plan = create_plan(&receiving, payload_of_user(buf, count * partitions, datatype),
                                    partitions, source, tag, comm);
    *request = plan->request;
    transfer_receive(&plan->announcing);
    vci_unlock(comm->vci);
    return MPI_SUCCESS;
}

HOT int check_partition(const struct request *request, const struct request_class *class,
                        int partition)
{
    if (request->class != class)
        return fail(MPI_ERR_REQUEST, "request is not a partitioned %s",
                    class == &sending ? "send" : "receive");
    const struct plan *plan = request->state;
    if (partition < 0 || partition >= plan->partitions)
        return fail(MPI_ERR_ARG, "partition is %d, but there are %d", partition, plan->partitions);
    return MPI_SUCCESS;
}

NOT_INLINED static void make_ready_under_lock(struct plan *plan, int partition)
{
    struct vci *vci = plan->request->vci;
    vci_lock(vci);
    send_or_leave_waiting(plan, partition);
    vci_unlock(vci);
}

HOT int make_ready(struct plan *plan, int partition)
{
    if (!plan->request->active)
        return fail(MPI_ERR_REQUEST, "request has not been started");
    if (plan->marks[partition])
        return fail(MPI_ERR_ARG, "partition %d is ready already", partition);
    plan->marks[partition] = true;
    if (!try_to_join_waiting(plan, partition))
        make_ready_under_lock(plan, partition);
    return MPI_SUCCESS;
}

int mpi_pready(int partition, struct request *request)
{
    int code = check_partition(request, &sending, partition);
    if (code || (code = make_ready(request->state, partition)))
        error_blame((struct object *)request->comm);
    return code;
}

int mpi_pready_range(int partition_low, int partition_high, struct request *request)
{
    int code = MPI_SUCCESS;
    for (int partition = partition_low; !code && partition <= partition_high; partition++)
        code = mpi_pready(partition, request);
    return code;
}

int mpi_pready_list(int length, const int array_of_partitions[], struct request *request)
{
    int code = length > 0 ? check_pointer(array_of_partitions, "array_of_partitions") : MPI_SUCCESS;
    for (int i = 0; !code && i < length; i++)
        code = mpi_pready(array_of_partitions[i], request);
    return code;
}

/* The two sides may be divided differently. */
static bool has_arrived(const struct plan *plan, int partition)
{
    size_t size = plan->payload.size / plan->partitions;
    size_t piece_size = plan->announcement.partition_size;
    if (!plan->request->running)
        return true;
    if (!plan->announced || piece_size == 0)
        return false;
    size_t end = (partition + 1) * size;
    for (size_t i = partition * size / piece_size;
         i < plan->announcement.partitions && i * piece_size < end; i++)
        if (!plan->marks[i])
            return false;
    return true;
}

int mpi_parrived(struct request *request, int partition, int *flag)
{
    *flag = true;
    if (!request)
        return MPI_SUCCESS;
    int code = check_partition(request, &receiving, partition);
    if (code) {
        error_blame((struct object *)request->comm);
        return code;
    }
    vci_lock(request->vci);
    if (!has_arrived(request->state, partition))
        vci_test(request->vci);
    *flag = has_arrived(request->state, partition);
    vci_unlock(request->vci);
    return MPI_SUCCESS;
}
