#include "mpi/io/call.h"

#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/io/access.h"
#include "mpi/object/errors.h"

#include <stdlib.h>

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

/* For the ordered calls. The last rank moves the shared pointer: the scan has reached it from all
 * the others, so their earlier calls are over. */
static void find_ordered_offset(struct file *file, MPI_Offset size, MPI_Offset *offset,
                                struct fault *fault)
{
    struct comm *comm = file->comm;
    struct datatype *type = datatype_named(MPI_INT64_T);
    MPI_Offset through = 0;
    MPI_Offset start = -1;
    int code = mpi_scan(&size, &through, 1, type, OBJECT_FIND(OBJECT_OP, MPI_SUM), comm, BLOCKING);
    if (!code && comm->rank == comm->size - 1)
        shared_pointer_add(&file->shared, through, &start, fault);
    if (!code)
        code = mpi_bcast(&start, 1, type, comm->size - 1, comm, BLOCKING);
    if (code || start < 0)
        fault_set(fault, code ? code : MPI_ERR_IO, "cannot move the shared file pointer");
    else
        *offset = start + through - size;
}

/* A pointer moves by what was asked for, as the standard has it, also at the end of the file. */
static int prepare(const struct io_call *call, struct io_access *access)
{
    struct file *file = call->file;
    *access = (struct io_access){.file = file, .writing = call->kind != READ};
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

static bool is_collective_write(const struct io_call *call)
{
    return call->kind == WRITE_COLLECTIVE && call->file->comm->size > 1;
}

static void perform(const struct io_call *call, struct io_access *access)
{
    if (is_collective_write(call))
        access_collectively(access);
    else if (!access->result.fault.class)
        access_independently(access);
    pack_stream_close(&access->stream);
}

static int report_result(const struct io_result *result, MPI_Status *status)
{
    struct outcome outcome = OUTCOME_EMPTY;
    outcome.size = result->size;
    status_store(status, &outcome);
    return fault_report(&result->fault);
}

int call_run(struct io_call call, MPI_Status *status)
{
    struct io_access access;
    prepare(&call, &access);
    perform(&call, &access);
    return report_result(&access.result, status);
}

static int report(struct request *request, MPI_Status *status)
{
    const struct io_access *access = request->state;
    if (access->result.fault.class)
        error_blame(&access->file->object);
    return report_result(&access->result, status);
}

static void destroy(struct request *request)
{
    struct io_access *access = request->state;
    pack_stream_close(&access->stream);
    object_release(access->file);
    free(access);
}

int call_start(struct io_call call, struct request **request)
{
    static const struct request_class alone = {.report = report, .destroy = destroy};
    static const struct request_class together = {
        .report = report, .destroy = destroy, .is_collective = true};

    struct io_access *access = memory_zeroed(1, sizeof *access);
    bool in_background = is_collective_write(&call);
    /* The others must not be left waiting, so then it is the request that fails, at every rank. */
    if (prepare(&call, access) && !in_background) {
        int code = fault_report(&access->result.fault);
        pack_stream_close(&access->stream);
        free(access);
        return code;
    }
    if (!in_background)
        perform(&call, access);
    object_retain(call.file);

    /* With no communicator, its errors go to the file. */
    struct vci *vci = call.file->comm->vci;
    vci_lock(vci);
    *request = request_create(in_background ? &together : &alone, vci, NULL);
    (*request)->state = access;
    if (in_background)
        access_collectively_begin(access, *request);
    else
        request_complete(*request);
    vci_unlock(vci);
    return MPI_SUCCESS;
}

int call_begin_split(struct io_call call)
{
    struct file *file = call.file;
    if (file->split != SPLIT_NONE)
        return fail(MPI_ERR_IO, "another split collective has begun on fh, and not ended");
    struct io_access access;
    bool is_refused = prepare(&call, &access);
    perform(&call, &access);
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
    return report_result(&file->split_result, status);
}
