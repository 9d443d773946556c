/* Moving the file pointers, and asking where they are. */
#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/io/file.h"

#define SEEK_ARGUMENTS "offset or whence"

int file_offset(const struct file *file, MPI_Offset base, MPI_Offset count, MPI_Offset *offset,
                struct fault *fault)
{
    bool overflows = __builtin_mul_overflow(count, file->view.unit, offset) ||
                     __builtin_add_overflow(base, *offset, offset);
    if (overflows ? count < 0 : *offset < 0)
        return fault_set(fault, MPI_ERR_ARG, "offset is %ld, which lies before the view",
                         (long)count);
    if (overflows || !view_reaches(&file->view, *offset))
        return fault_set(fault, MPI_ERR_ARG, "offset is %ld, which lies beyond any file",
                         (long)count);
    return MPI_SUCCESS;
}

static int seek(struct file *file, _Atomic MPI_Offset *pointer, MPI_Offset count, int whence,
                struct fault *fault)
{
    MPI_Offset base = 0;
    if (whence == MPI_SEEK_CUR) {
        base = *pointer;
    } else if (whence == MPI_SEEK_END) {
        if (disk_size(&file->disk, &base, fault))
            return fault->class;
        base = view_offset_after(&file->view, base);
    } else if (whence != MPI_SEEK_SET) {
        return fault_set(fault, MPI_ERR_ARG, "whence is %d", whence);
    }
    MPI_Offset offset;
    if (!file_offset(file, base, count, &offset, fault))
        atomic_store_explicit(pointer, offset, memory_order_release);
    return fault->class;
}

int mpi_file_seek(struct file *fh, MPI_Offset offset, int whence)
{
    /* To zero the text too would take longer than the rest of this call. */
    struct fault fault;
    fault.class = MPI_SUCCESS;
    if (file_check_seekable(fh, &fault) || seek(fh, &fh->pointer, offset, whence, &fault))
        return fault_report(&fault);
    return MPI_SUCCESS;
}

static void set_shared(struct file *file, MPI_Offset count, struct agreement_value *value)
{
    MPI_Offset offset;
    if (file->comm->rank == 0 && !file_offset(file, 0, count, &offset, &value->fault))
        shared_pointer_prepare(&file->shared, offset);
    if (!file_agree(file, value, SEEK_ARGUMENTS))
        shared_pointer_switch(&file->shared);
}

/* The old offset and the file's end count only once all ranks' earlier accesses are over. */
static void move_shared(struct file *file, MPI_Offset count, int whence,
                        struct agreement_value *value)
{
    if (file_agree(file, value, SEEK_ARGUMENTS))
        return;
    if (file->comm->rank == 0)
        seek(file, shared_pointer_counter(&file->shared), count, whence, &value->fault);
    file_agree(file, value, NULL);
}

/* The ranks may have different ABIs, and so different numbers for it. */
static int whence_to_compare(int whence)
{
    const int whences[] = {MPI_SEEK_SET, MPI_SEEK_CUR, MPI_SEEK_END};
    for (int i = 0; i < (int)COUNT_OF(whences); i++)
        if (whence == whences[i])
            return i;
    return -1;
}

int mpi_file_seek_shared(struct file *fh, MPI_Offset offset, int whence)
{
    struct agreement_value value = {.same = {offset, whence_to_compare(whence)}};
    file_check_seekable(fh, &value.fault);
    if (whence == MPI_SEEK_SET)
        set_shared(fh, offset, &value);
    else
        move_shared(fh, offset, whence, &value);
    return fault_report(&value.fault);
}

int mpi_file_get_position(struct file *fh, MPI_Offset *offset)
{
    struct fault fault = {0};
    if (!file_check_seekable(fh, &fault))
        *offset = fh->pointer / fh->view.unit;
    return fault_report(&fault);
}

int mpi_file_get_position_shared(struct file *fh, MPI_Offset *offset)
{
    struct fault fault = {0};
    if (!shared_pointer_add(&fh->shared, 0, offset, &fault))
        *offset /= fh->view.unit;
    return fault_report(&fault);
}

int mpi_file_get_byte_offset(struct file *fh, MPI_Offset offset, MPI_Offset *disp)
{
    struct fault fault = {0};
    MPI_Offset bytes;
    if (!file_offset(fh, 0, offset, &bytes, &fault))
        *disp = view_position(&fh->view, bytes);
    return fault_report(&fault);
}
