/* What can be asked of an open file, and set: its size, view, hints and atomicity. */
#include "base/hash.h"
#include "mpi/api/calls.h"
#include "mpi/comm/comm_hints.h"
#include "mpi/datatype/derived/derived.h"
#include "mpi/io/nonblocking.h"

#include <stdio.h>

int mpi_file_get_amode(struct file *fh, int *amode)
{
    *amode = fh->amode;
    return MPI_SUCCESS;
}

int mpi_file_get_group(struct file *fh, struct group **group)
{
    *group = object_retain(fh->comm->group);
    return MPI_SUCCESS;
}

int mpi_file_get_atomicity(struct file *fh, int *flag)
{
    *flag = fh->atomic;
    return MPI_SUCCESS;
}

/* A mount may grant every lock and keep it to its own node. Nobody wants the last possible byte. */
static int check_locks_are_shared(struct file *file, struct agreement_value *value)
{
    const MPI_Offset position = INT64_MAX - 1;
    bool is_first = file->comm->rank == 0;
    bool has_lock =
        is_first && !disk_lock(&file->disk, true, position, position + 1, &value->fault);
    if (!file_agree(file, value, NULL)) {
        if (!is_first && !disk_is_locked(&file->disk, position))
            fault_set(&value->fault, MPI_ERR_UNSUPPORTED_OPERATION,
                      "atomic mode needs locks that all nodes see, which a mount with nolock, "
                      "local_lock or localflock does not give: %s",
                      file->disk.name);
        file_agree(file, value, NULL);
    }
    if (has_lock)
        disk_unlock(&file->disk);
    return value->fault.class;
}

int mpi_file_set_atomicity(struct file *fh, int flag)
{
    struct agreement_value value = {.same = {flag != 0}};
    bool nodes_will_lock = flag && !fh->atomic && !fh->one_node && !(fh->amode & MPI_MODE_RDONLY);
    if (file_agree(fh, &value, "flag") || (nodes_will_lock && check_locks_are_shared(fh, &value)))
        return fault_report(&value.fault);
    fh->atomic = flag;
    return MPI_SUCCESS;
}

int mpi_file_get_info(struct file *fh, struct info **info_used)
{
    struct info *info = info_create();
    hints_describe(&fh->hints, info);
    info_set(info, "filename", fh->disk.name);

    comm_describe_memory_kinds(fh->comm, info);
    *info_used = info;
    return MPI_SUCCESS;
}

int mpi_file_set_info(struct file *fh, struct info *info)
{
    if (!info)
        return MPI_SUCCESS;
    /* Accesses in the background read the hints. */
    nonblocking_wait(fh);
    hints_apply(&fh->hints, info, fh->comm->size);
    return MPI_SUCCESS;
}

int mpi_file_get_size(struct file *fh, MPI_Offset *size)
{
    struct fault fault = {0};
    disk_size(&fh->disk, size, &fault);
    return fault_report(&fault);
}

/* Rank 0 does it, after every rank's earlier accesses and before their later ones. */
static int change_size(struct file *file, MPI_Offset size,
                       int (*change)(struct disk *, MPI_Offset, struct fault *))
{
    struct agreement_value value = {.same = {size}};
    if (size < 0)
        fault_set(&value.fault, MPI_ERR_ARG, "size is %ld", (long)size);
    file_check_access(file, true, &value.fault);
    file_check_seekable(file, &value.fault);
    if (!file_agree(file, &value, "size")) {
        if (file->comm->rank == 0)
            change(&file->disk, size, &value.fault);
        file_agree(file, &value, NULL);
    }
    return fault_report(&value.fault);
}

int mpi_file_set_size(struct file *fh, MPI_Offset size)
{
    return change_size(fh, size, disk_resize);
}

int mpi_file_preallocate(struct file *fh, MPI_Offset size)
{
    return change_size(fh, size, disk_reserve);
}

int mpi_file_get_type_extent(struct file *fh, struct datatype *datatype, MPI_Count *extent)
{
    struct fault fault = {0};
    struct datatype *form = datarep_form(fh->view.datarep, datatype, &fault);
    if (form)
        *extent = form->extent;
    object_release(form);
    return fault_report(&fault);
}

int mpi_file_get_view(struct file *fh, MPI_Offset *disp, struct datatype **etype,
                      struct datatype **filetype, char *datarep)
{
    *disp = fh->view.displacement;
    *etype = fh->view.etype;
    *filetype = fh->view.filetype;
    datatype_hand_out(*etype);
    datatype_hand_out(*filetype);
    snprintf(datarep, MPI_MAX_DATAREP_STRING, "%s", fh->view.datarep->name);
    return MPI_SUCCESS;
}

/* Does so if the ranks agree on VALUE. For a sequential file, it leaves the old offset in
 * value->result. */
static int rewind_shared_pointer(struct file *file, struct agreement_value *value)
{
    if (file->comm->rank == 0)
        shared_pointer_prepare(&file->shared, 0);
    if (file_agree(file, value, "datarep"))
        return value->fault.class;
    if (file->amode & MPI_MODE_SEQUENTIAL) {
        if (file->comm->rank == 0)
            value->result = *shared_pointer_counter(&file->shared);
        if (file_agree(file, value, NULL))
            return value->fault.class;
    }
    shared_pointer_switch(&file->shared);
    return MPI_SUCCESS;
}

int mpi_file_set_view(struct file *fh, MPI_Offset disp, struct datatype *etype,
                      struct datatype *filetype, const char *datarep, struct info *info)
{
    struct agreement_value value = {.same = {(int64_t)hash_bytes(bytes_of(datarep))}};
    bool is_current = disp == MPI_DISPLACEMENT_CURRENT;
    if (is_current && !(fh->amode & MPI_MODE_SEQUENTIAL))
        fault_set(&value.fault, MPI_ERR_ARG,
                  "disp is MPI_DISPLACEMENT_CURRENT, which needs MPI_MODE_SEQUENTIAL");
    struct view view;
    view_make(&view, is_current ? 0 : disp, etype, filetype, datarep,
              !(fh->amode & MPI_MODE_RDONLY), &value.fault);
    if (rewind_shared_pointer(fh, &value)) {
        view_free(&view);
        return fault_report(&value.fault);
    }
    if (is_current)
        view.displacement = view_position(&fh->view, value.result);
    view_free(&fh->view);
    fh->view = view;
    fh->pointer = 0;
    return mpi_file_set_info(fh, info);
}
