/* Opening, syncing, closing and deleting a file. */
#include "mpi/io/file.h"

#include "base/memory.h"
#include "base/text.h"
#include "mpi/api/calls.h"
#include "mpi/coll/node/hierarchy.h"
#include "mpi/comm/comm_create.h"
#include "mpi/io/handlers.h"
#include "mpi/io/nonblocking.h"
#include "mpi/object/errhandler.h"
#include "mpi/object/errors.h"
#include "mpi/util/cvars.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define MUST_SHARE "all ranks must share the file"

static int agree(struct file *file, enum file_tag tag, struct agreement_value *value,
                 const char *arguments)
{
    struct vci *vci = file->comm->vci;
    struct agreement agreement = {.value = *value};
    nonblocking_wait(file);
    vci_lock(vci);
    agreement_begin(&agreement, file->comm, file_next_tags(file) + (int)tag);
    agreement_advance(&agreement);
    while (agreement.stage != AGREEMENT_REACHED) {
        transfer_wait(agreement_awaited(&agreement));
        agreement_advance(&agreement);
    }
    vci_unlock(vci);

    struct fault fault = value->fault;
    if (!agreement_take_fault(&agreement, &fault) && agreement.value.differs)
        fault_set(&fault, MPI_ERR_NOT_SAME, "the ranks differ in %s", arguments);
    *value = agreement.value;
    value->fault = fault;
    return fault.class;
}

int file_agree(struct file *file, struct agreement_value *value, const char *arguments)
{
    return agree(file, FILE_TAG_AGREEMENT, value, arguments);
}

int file_check_access(const struct file *file, bool writing, struct fault *fault)
{
    if (writing && file->amode & MPI_MODE_RDONLY)
        return fault_set(fault, MPI_ERR_READ_ONLY, "MPI_MODE_RDONLY forbids changing %s",
                         file->disk.name);
    if (!writing && file->amode & MPI_MODE_WRONLY)
        return fault_set(fault, MPI_ERR_ACCESS, "MPI_MODE_WRONLY forbids reading %s",
                         file->disk.name);
    return MPI_SUCCESS;
}

int file_check_seekable(const struct file *file, struct fault *fault)
{
    if (file->amode & MPI_MODE_SEQUENTIAL)
        return fault_set(fault, MPI_ERR_UNSUPPORTED_OPERATION,
                         "MPI_MODE_SEQUENTIAL forbids this call on %s", file->disk.name);
    return MPI_SUCCESS;
}

/* ROMIO lets a name begin with the kind of its file system. We ask the kernel instead. */
static const char *without_prefix(const char *filename)
{
    static const char *const prefixes[] = {"ufs:", "nfs:", "lustre:", "gpfs:", "panfs:", "xfs:"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        const char *rest = text_after(filename, prefixes[i]);
        if (rest)
            return rest;
    }
    return filename;
}

static const char *amode_problem(int amode)
{
    int access = amode & (MPI_MODE_RDONLY | MPI_MODE_WRONLY | MPI_MODE_RDWR);
    int others = MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_DELETE_ON_CLOSE | MPI_MODE_UNIQUE_OPEN |
                 MPI_MODE_SEQUENTIAL | MPI_MODE_APPEND;
    if (amode & ~(access | others))
        return "has a bit that is no mode of a file";
    if (__builtin_popcount((unsigned)access) != 1)
        return "needs exactly one of MPI_MODE_RDONLY, MPI_MODE_WRONLY and MPI_MODE_RDWR";
    if (access == MPI_MODE_RDONLY && amode & (MPI_MODE_CREATE | MPI_MODE_EXCL))
        return "has MPI_MODE_RDONLY with MPI_MODE_CREATE or MPI_MODE_EXCL";
    if (access == MPI_MODE_RDWR && amode & MPI_MODE_SEQUENTIAL)
        return "has MPI_MODE_RDWR with MPI_MODE_SEQUENTIAL";
    return NULL;
}

/* The ranks may have different ABIs, and so different bits for a mode. */
static int amode_to_compare(int amode)
{
    const int modes[] = {MPI_MODE_RDONLY,          MPI_MODE_WRONLY,      MPI_MODE_RDWR,
                         MPI_MODE_CREATE,          MPI_MODE_EXCL,        MPI_MODE_APPEND,
                         MPI_MODE_DELETE_ON_CLOSE, MPI_MODE_UNIQUE_OPEN, MPI_MODE_SEQUENTIAL};
    int bits = 0;
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        if (amode & modes[i])
            bits |= 1 << i;
    return bits;
}

static int flags_of(int amode, int rank)
{
    int flags = O_RDWR;
    if (!(amode & MPI_MODE_RDWR))
        flags = amode & MPI_MODE_RDONLY ? O_RDONLY : O_WRONLY;
    /* Another rank would make a second file, if its node does not share the directory. */
    if (amode & MPI_MODE_CREATE && rank == 0)
        flags |= amode & MPI_MODE_EXCL ? O_CREAT | O_EXCL : O_CREAT;
    return flags;
}

static void destroy(struct object *object)
{
    struct file *file = (struct file *)object;
    disk_destroy(&file->disk);
    view_free(&file->view);
    object_release(file->object.errhandler);
    free(file->path_to_delete);
    object_release(file->comm);
    free(file);
}

static struct file *create(struct comm *comm, const char *name, int amode, struct info *info)
{
    struct file *file = memory_zeroed(1, sizeof *file);
    object_init(&file->object, OBJECT_FILE, destroy);
    errhandler_inherit(&file->object, file_or_default(NULL));
    file->comm =
        comm_create(comm, comm->group, NULL, comm_next_context(comm_internal(comm, PURPOSE_FILE)));
    file->amode = amode;
    disk_init(&file->disk, name);

    vci_lock(file->comm->vci);
    int node_count = hierarchy_of(file->comm)->leaders.size;
    vci_unlock(file->comm->vci);
    file->one_node = node_count == 1;
    file->hints = hints_initial(node_count);
    hints_apply(&file->hints, info, comm->size);
    return file;
}

/* The program may change its directory before it closes the file. */
static char *absolute_path(const char *name)
{
    char *directory = name[0] == '/' ? NULL : getcwd(NULL, 0);
    char *path = directory ? text_format("%s/%s", directory, name) : text_copy(name);
    free(directory);
    return path;
}

/* Even a file of one rank may be open on other nodes too, unless the mode says that it is not. */
static bool is_on_this_node_only(const struct file *file)
{
    return file->one_node && file->amode & MPI_MODE_UNIQUE_OPEN;
}

static int open_after_rank_0(struct file *file, int flags, struct fault *fault)
{
    struct fault own = {0};
    if (disk_open(&file->disk, flags, 0, &own) == MPI_ERR_NO_SUCH_FILE &&
        file->amode & MPI_MODE_CREATE) {
        file_system_expect_file(file->disk.name);
        own = (struct fault){0};
        disk_open(&file->disk, flags, 0, &own);
    }
    if (own.class == MPI_ERR_NO_SUCH_FILE)
        return fault_set(fault, own.class, "%s; rank 0 has it, but " MUST_SHARE, own.text);
    return own.class ? fault_set(fault, own.class, "%s", own.text) : MPI_SUCCESS;
}

static int open_disk(struct file *file, struct fault *fault)
{
    int rank = file->comm->rank;
    int flags = flags_of(file->amode, rank);
    if (rank == 0 ? disk_open(&file->disk, flags, file->hints.permissions, fault)
                  : open_after_rank_0(file, flags, fault))
        return fault->class;
    /* A file that we only read need show nothing new before MPI_File_sync. */
    if (!(file->amode & MPI_MODE_RDONLY) && !is_on_this_node_only(file))
        return disk_bypass_cache(&file->disk, fault);
    disk_drop_cache(&file->disk);
    return MPI_SUCCESS;
}

/* Each node may have a copy of its own to read, but not to write. */
static uint64_t identity_to_compare(const struct file *file)
{
    if (file->amode & MPI_MODE_RDONLY || file->comm->size == 1 ||
        !file_system_is_local(file->disk.file_system))
        return 0;
    return file_system_identify(file->disk.fd);
}

static void open_here(struct file *file, uint64_t page, struct fault *fault)
{
    int rank = file->comm->rank;
    if (open_disk(file, fault) ||
        shared_pointer_open(&file->shared, file->comm, file->one_node, page, fault))
        return;
    nonblocking_open(file);
    MPI_Offset start = 0;
    if (file->amode & MPI_MODE_APPEND && disk_size(&file->disk, &start, fault))
        return;
    file->pointer = start;
    if (rank == 0 && start > 0)
        *shared_pointer_counter(&file->shared) = start;
    if (rank == 0 && file->amode & MPI_MODE_DELETE_ON_CLOSE)
        file->path_to_delete = absolute_path(file->disk.name);
}

/* Nothing is created unless all agree on the mode, and then rank 0 goes first. */
static int open_everywhere(struct file *file, struct agreement_value *value)
{
    struct datatype *byte = datatype_named(MPI_BYTE);
    view_make(&file->view, 0, byte, byte, "native", true, &value->fault);
    const char *problem = amode_problem(file->amode);
    if (problem)
        fault_set(&value->fault, MPI_ERR_AMODE, "amode %s", problem);
    value->same[0] = amode_to_compare(file->amode);
    if (file_agree(file, value, "amode"))
        return value->fault.class;

    if (file->comm->rank == 0)
        open_here(file, 0, &value->fault);
    value->result = (int64_t)file->shared.page;
    if (file_agree(file, value, NULL))
        return value->fault.class;

    if (file->comm->rank > 0)
        open_here(file, (uint64_t)value->result, &value->fault);
    value->identity = identity_to_compare(file);
    bool is_known_and_local = file->one_node && value->identity;
    value->result = is_known_and_local;
    file_agree(file, value, "the file that filename leads to; " MUST_SHARE);
    file->rank_0_syncs = is_known_and_local && value->result;
    return value->fault.class;
}

int mpi_file_open(struct comm *comm, const char *filename, int amode, struct info *info,
                  struct file **fh)
{
    int code = comm_check_intra(comm, "comm");
    if (code)
        return code;
    struct file *file = create(comm, without_prefix(filename), amode, info);
    struct agreement_value value = {0};
    if (open_everywhere(file, &value)) {
        shared_pointer_close(&file->shared);
        object_release(file);
        return fault_report(&value.fault);
    }
    *fh = file;
    return MPI_SUCCESS;
}

/* Syncs our changes, or asks in VALUE that rank 0 do so. */
static void begin_sync(struct file *file, struct agreement_value *value)
{
    if (file->rank_0_syncs)
        value->needs_sync = atomic_exchange(&file->disk.dirty, false);
    else
        disk_sync(&file->disk, &value->fault);
}

/* Once the ranks have agreed on VALUE, and so have all finished their writes. */
static void end_sync(struct file *file, enum file_tag tag, struct agreement_value *value)
{
    if (!value->needs_sync)
        return;
    if (file->comm->rank == 0) {
        file->disk.dirty = true;
        disk_sync(&file->disk, &value->fault);
    }
    agree(file, tag, value, NULL);
}

int mpi_file_sync(struct file *fh)
{
    struct agreement_value value = {0};
    nonblocking_wait(fh);
    nonblocking_take_fault(fh, &value.fault);
    begin_sync(fh, &value);
    if (fh->amode & MPI_MODE_RDONLY && !is_on_this_node_only(fh))
        disk_bypass_cache(&fh->disk, &value.fault);
    file_agree(fh, &value, NULL);
    end_sync(fh, FILE_TAG_AGREEMENT, &value);
    return fault_report(&value.fault);
}

/* The file is closed also when this fails. */
int mpi_file_close(struct file **fh)
{
    struct file *file = *fh;
    if (file->disk.fd < 0)
        return fail(MPI_ERR_FILE, "fh has been closed");
    bool deletes = file->amode & MPI_MODE_DELETE_ON_CLOSE;
    struct agreement_value value = {0};
    nonblocking_close(file);
    if (file->split_request)
        mpi_request_free(&file->split_request);
    nonblocking_take_fault(file, &value.fault);
    if (!deletes && cvars.io_sync_on_close)
        begin_sync(file, &value);
    bool may_sync_for_all = file->rank_0_syncs && file->comm->rank == 0;
    if (!may_sync_for_all)
        disk_close(&file->disk, &value.fault);
    agree(file, FILE_TAG_CLOSING_AGREEMENT, &value, NULL);
    end_sync(file, FILE_TAG_CLOSING_AGREEMENT, &value);
    if (may_sync_for_all)
        disk_close(&file->disk, &value.fault);
    shared_pointer_close(&file->shared);
    if (file->path_to_delete && unlink(file->path_to_delete) < 0 && errno != ENOENT)
        fault_from_errno(&value.fault, errno, "delete", file->disk.name);
    if (deletes)
        agree(file, FILE_TAG_CLOSING_AGREEMENT, &value, NULL);

    if (value.fault.class)
        error_blame(&file->object);
    object_release(file);
    *fh = NULL;
    return fault_report(&value.fault);
}

int mpi_file_delete(const char *filename, struct info *info)
{
    (void)info;
    struct fault fault = {0};
    disk_delete(without_prefix(filename), &fault);
    return fault_report(&fault);
}
