#include "mpi/io/call.h"

#include "mpi/api/calls.h"
#include "mpi/io/nonblocking.h"
#include "mpi/object/errors.h"

static int open_pack_stream(const struct io_call *call, struct io_access *access)
{
    const struct view *view = &call->file->view;
    struct fault *fault = &access->result.fault;
    bool is_shared = call->positioning == AT_SHARED_POINTER || call->positioning == IN_RANK_ORDER;
    if (file_check_access(call->file, access->writing, fault) ||
        (!is_shared && file_check_seekable(call->file, fault)) ||
        pack_stream_open(&access->stream, view->datarep, call->buffer, call->count, call->type,
                         fault))
        return fault->class;
    if (view->tile->size == 0 && access->writing && access->stream.size > 0)
        return fault_set(fault, MPI_ERR_TYPE, "the view's filetype has no room for data");
    if (view->tile->size == 0)
        access->stream.size = 0;
    if (access->stream.size % (size_t)view->unit != 0)
        return fault_set(fault, MPI_ERR_TYPE, "count and datatype do not make whole etypes");
    return MPI_SUCCESS;
}

/* For the ordered calls. Rank 0 moves the shared pointer once the sum has reached it from all the
 * others, so that their earlier calls are over. The scan then adds the old offset for everyone. */
static void find_ordered_offset(struct file *file, MPI_Offset size, MPI_Offset *offset,
                                struct fault *fault)
{
    struct comm *comm = file->comm;
    struct datatype *type = datatype_named(MPI_INT64_T);
    struct op *sum = OBJECT_FIND(OBJECT_OP, MPI_SUM);
    MPI_Offset total = 0;
    MPI_Offset share = size;
    MPI_Offset end = 0;
    int code = mpi_reduce(&size, &total, 1, type, sum, 0, comm, BLOCKING);
    if (!code && comm->rank == 0)
        share = atomic_fetch_add(shared_pointer_counter(&file->shared), total) + size;
    if (!code)
        code = mpi_scan(&share, &end, 1, type, sum, comm, BLOCKING);
    if (code || end < size)
        fault_set(fault, code ? code : MPI_ERR_IO, "cannot move the shared file pointer");
    else
        *offset = end - size;
}

/* A pointer moves by what was asked for, as the standard has it, also at the end of the file. */
static int prepare(const struct io_call *call, struct io_access *access)
{
    struct file *file = call->file;
    *access = (struct io_access){
        .file = file,
        .writing = call->kind != READ,
        .is_collective = call->kind == WRITE_COLLECTIVE && file->comm->size > 1,
        .is_ordered = call->positioning == IN_RANK_ORDER,
    };
    struct fault *fault = &access->result.fault;
    MPI_Offset size = open_pack_stream(call, access) ? 0 : (MPI_Offset)access->stream.size;
    if (call->positioning == IN_RANK_ORDER)
        find_ordered_offset(file, size, &access->offset, fault);
    else if (call->positioning == AT_OFFSET)
        file_offset(file, 0, call->offset, &access->offset, fault);
    else if (call->positioning == AT_OWN_POINTER)
        access->offset = atomic_fetch_add(&file->pointer, size);
    else if (size > 0)
        shared_pointer_add(&file->shared, size, &access->offset, fault);

    MPI_Offset end;
    if (!fault->class &&
        (access->offset < 0 || __builtin_add_overflow(access->offset, size, &end) ||
         !view_reaches(&file->view, end)))
        fault_set(fault, MPI_ERR_ARG, "the access would end beyond any file");
    return fault->class;
}

static void perform(struct io_access *access)
{
    if (access->is_collective)
        access_collectively(access);
    else
        access_independently(access);
    pack_stream_close(&access->stream);
}

int call_run(struct io_call call, MPI_Status *status)
{
    struct io_access access;
    prepare(&call, &access);
    perform(&access);
    return io_result_report(&access.result, status);
}

int call_start(struct io_call call, struct request **request)
{
    struct io_access access;
    /* The others must not be left waiting, so then it is the request that fails, at every rank. */
    if (prepare(&call, &access) && !access.is_collective) {
        pack_stream_close(&access.stream);
        return fault_report(&access.result.fault);
    }
    *request = nonblocking_start(&access);
    return MPI_SUCCESS;
}

int call_begin_split(struct io_call call)
{
    struct file *file = call.file;
    if (file->split != SPLIT_NONE)
        return fail(MPI_ERR_IO, "another split collective has begun on fh, and not ended");
    struct io_access access;
    bool is_refused = prepare(&call, &access);
    if (is_refused || nonblocking_is_immediate(&access))
        perform(&access);
    else
        file->split_request = nonblocking_start(&access);
    if (is_refused)
        return fault_report(&access.result.fault);
    file->split = call.kind == READ ? SPLIT_READ : SPLIT_WRITE;
    file->split_result = access.result;
    return MPI_SUCCESS;
}

int call_end_split(struct file *file, enum split split, MPI_Status *status)
{
    if (file->split != split)
        return fail(MPI_ERR_IO, "no split collective %s has begun on fh",
                    split == SPLIT_READ ? "read" : "write");
    file->split = SPLIT_NONE;
    if (file->split_request)
        return mpi_wait(&file->split_request, status);
    return io_result_report(&file->split_result, status);
}
