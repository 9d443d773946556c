/* Partitioned communication. When its request is made, the sender announces how it is divided; that
 * message is what matches the two sides. Each of the sender's partitions then travels as a message
 * in a context of its own, as soon as it is ready. */
#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/object/checks.h"
#include "mpi/p2p/request.h"
#include "mpi/p2p/waiting.h"
#include "mpi/wireup/peers.h"

#include <stdlib.h>

struct announcement {
    uint64_t context; /* of the first partition */
    uint64_t partitions;
    uint64_t partition_size;
};

struct partition {
    struct transfer transfer;
    struct plan *plan;
    enum {
        PIECE_IDLE,
        PIECE_STARTED,
        PIECE_DONE
    } state;
};

struct plan {
    struct request *request; /* NULL once that is freed; the announcement may outlive it */
    struct transfer announcing;
    struct announcement announcement;
    bool announced;
    struct payload payload;
    char *packed;             /* the buffer's bytes, unless they lie in it as they are */
    int partitions;           /* ours */
    struct partition *pieces; /* the sender's partitions */
    size_t unfinished;
};

static void free_plan(struct plan *plan)
{
    object_release(plan->announcing.comm);
    free(plan->pieces);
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

static size_t offset_of(const struct partition *piece)
{
    return (size_t)(piece - piece->plan->pieces) * piece->plan->announcement.partition_size;
}

static void count_down(struct plan *plan)
{
    if (--plan->unfinished == 0)
        request_complete(plan->request);
}

static void piece_finished(struct transfer *transfer)
{
    struct partition *piece = CONTAINER_OF(transfer, struct partition, transfer);
    struct plan *plan = piece->plan;
    struct outcome *total = &plan->request->outcome;
    piece->state = PIECE_DONE;
    if (transfer->outcome.error)
        *total = transfer->outcome;
    else if (!total->error)
        total->size += transfer->outcome.size;
    if (plan->packed && transfer->outcome.size > 0)
        payload_write(&plan->payload, offset_of(piece), transfer->payload.base,
                      transfer->outcome.size);
    count_down(plan);
}

static void cut_into_pieces(struct plan *plan)
{
    const struct announcement *cut = &plan->announcement;
    const struct transfer *announcing = &plan->announcing;
    char *bytes = plan->packed ? plan->packed : plan->payload.base;
    plan->pieces = memory_zeroed(cut->partitions, sizeof *plan->pieces);
    for (size_t i = 0; i < cut->partitions; i++) {
        struct partition *piece = &plan->pieces[i];
        piece->plan = plan;
        size_t offset = offset_of(piece);
        size_t room = offset < plan->payload.size ? plan->payload.size - offset : 0;
        struct payload part =
            payload_bytes(address_add(bytes, (MPI_Aint)offset),
                          room < cut->partition_size ? room : cut->partition_size);
        transfer_init(&piece->transfer, announcing->comm, CONTEXT_PARTITIONED, announcing->rank, 0,
                      part);
        piece->transfer.context = cut->context + i * CONTEXT_USE_COUNT;
        piece->transfer.finished = piece_finished;
    }
}

/* The caller ends this with count_down, so that the run cannot end while the caller works. */
static void begin_run(struct plan *plan)
{
    plan->unfinished = plan->announcement.partitions + 1;
    for (size_t i = 0; i < plan->announcement.partitions; i++)
        plan->pieces[i].state = PIECE_IDLE;
}

static int start_sending(struct request *request)
{
    begin_run(request->state);
    count_down(request->state);
    return MPI_SUCCESS;
}

static void post_receives(struct plan *plan)
{
    plan->request->outcome = plan->announcing.outcome;
    plan->request->outcome.size = 0;
    begin_run(plan);
    for (size_t i = 0; i < plan->announcement.partitions; i++)
        transfer_receive(&plan->pieces[i].transfer);
    count_down(plan);
}

static int start_receiving(struct request *request)
{
    struct plan *plan = request->state;
    if (plan->announced)
        post_receives(plan);
    return MPI_SUCCESS;
}

static const struct request_class sending = {.start = start_sending, .destroy = destroy};
static const struct request_class receiving = {.start = start_receiving, .destroy = destroy};

static void announcement_finished(struct transfer *transfer)
{
    struct plan *plan = CONTAINER_OF(transfer, struct plan, announcing);
    plan->announced = true;
    if (!plan->request) {
        free_plan(plan);
    } else if (plan->request->class == &receiving) {
        cut_into_pieces(plan);
        if (plan->request->running)
            post_receives(plan);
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
    if (payload.type)
        plan->packed = memory_resize(NULL, payload.size, 1);
    transfer_init(&plan->announcing, object_retain(comm), CONTEXT_PARTITIONED, rank, tag,
                  payload_bytes(&plan->announcement, sizeof plan->announcement));
    plan->announcing.finished = announcement_finished;
    plan->request = request_create(class, comm->vci, comm);
    plan->request->type = object_retain(payload.type);
    plan->request->state = plan;
    return plan;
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
    struct plan *plan = create_plan(&sending, payload_of(buf, count * partitions, datatype),
                                    partitions, dest, tag, comm);
    plan->announcement = (struct announcement){new_context(), partitions, count * datatype->size};
    cut_into_pieces(plan);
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
    struct plan *plan = create_plan(&receiving, payload_of(buf, count * partitions, datatype),
                                    partitions, source, tag, comm);
    *request = plan->request;
    transfer_receive(&plan->announcing);
    vci_unlock(comm->vci);
    return MPI_SUCCESS;
}

static int check_partition(const struct request *request, const struct request_class *class,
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

static int send_piece(struct plan *plan, int partition)
{
    struct partition *piece = &plan->pieces[partition];
    if (!plan->request->active)
        return fail(MPI_ERR_REQUEST, "request has not been started");
    if (piece->state != PIECE_IDLE)
        return fail(MPI_ERR_ARG, "partition %d is ready already", partition);
    piece->state = PIECE_STARTED;
    const struct payload *part = &piece->transfer.payload;
    if (plan->packed)
        payload_read(&plan->payload, offset_of(piece), part->base, part->size);
    transfer_send(&piece->transfer);
    return MPI_SUCCESS;
}

int mpi_pready(int partition, struct request *request)
{
    int code = check_partition(request, &sending, partition);
    if (!code) {
        struct vci *vci = request->vci;
        vci_lock(vci);
        code = send_piece(request->state, partition);
        vci_unlock(vci);
    }
    if (code)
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
        if (plan->pieces[i].state != PIECE_DONE)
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
