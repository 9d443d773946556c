/* The calls that read and write. A collective read is each rank's own read, and the table of
 * functions leads it there. */
#include "mpi/api/calls.h"
#include "mpi/io/call.h"

int mpi_file_read(struct file *fh, void *buf, MPI_Count count, struct datatype *datatype,
                  MPI_Status *status)
{
    return call_run((struct io_call){fh, READ, AT_OWN_POINTER, 0, buf, count, datatype}, status);
}

int mpi_file_iread(struct file *fh, void *buf, MPI_Count count, struct datatype *datatype,
                   struct request **request)
{
    return call_start((struct io_call){fh, READ, AT_OWN_POINTER, 0, buf, count, datatype}, request);
}

int mpi_file_read_all_begin(struct file *fh, void *buf, MPI_Count count, struct datatype *datatype)
{
    return call_begin_split((struct io_call){fh, READ, AT_OWN_POINTER, 0, buf, count, datatype});
}

int mpi_file_read_at(struct file *fh, MPI_Offset offset, void *buf, MPI_Count count,
                     struct datatype *datatype, MPI_Status *status)
{
    return call_run((struct io_call){fh, READ, AT_OFFSET, offset, buf, count, datatype}, status);
}

int mpi_file_iread_at(struct file *fh, MPI_Offset offset, void *buf, MPI_Count count,
                      struct datatype *datatype, struct request **request)
{
    return call_start((struct io_call){fh, READ, AT_OFFSET, offset, buf, count, datatype}, request);
}

int mpi_file_read_at_all_begin(struct file *fh, MPI_Offset offset, void *buf, MPI_Count count,
                               struct datatype *datatype)
{
    return call_begin_split((struct io_call){fh, READ, AT_OFFSET, offset, buf, count, datatype});
}

int mpi_file_read_shared(struct file *fh, void *buf, MPI_Count count, struct datatype *datatype,
                         MPI_Status *status)
{
    return call_run((struct io_call){fh, READ, AT_SHARED_POINTER, 0, buf, count, datatype}, status);
}

int mpi_file_iread_shared(struct file *fh, void *buf, MPI_Count count, struct datatype *datatype,
                          struct request **request)
{
    return call_start((struct io_call){fh, READ, AT_SHARED_POINTER, 0, buf, count, datatype},
                      request);
}

int mpi_file_read_ordered(struct file *fh, void *buf, MPI_Count count, struct datatype *datatype,
                          MPI_Status *status)
{
    return call_run((struct io_call){fh, READ, IN_RANK_ORDER, 0, buf, count, datatype}, status);
}

int mpi_file_read_ordered_begin(struct file *fh, void *buf, MPI_Count count,
                                struct datatype *datatype)
{
    return call_begin_split((struct io_call){fh, READ, IN_RANK_ORDER, 0, buf, count, datatype});
}

int mpi_file_read_all_end(struct file *fh, void *buf, MPI_Status *status)
{
    (void)buf;
    return call_end_split(fh, SPLIT_READ, status);
}

int mpi_file_write(struct file *fh, const void *buf, MPI_Count count, struct datatype *datatype,
                   MPI_Status *status)
{
    return call_run((struct io_call){fh, WRITE, AT_OWN_POINTER, 0, buf, count, datatype}, status);
}

int mpi_file_iwrite(struct file *fh, const void *buf, MPI_Count count, struct datatype *datatype,
                    struct request **request)
{
    return call_start((struct io_call){fh, WRITE, AT_OWN_POINTER, 0, buf, count, datatype},
                      request);
}

int mpi_file_write_all(struct file *fh, const void *buf, MPI_Count count, struct datatype *datatype,
                       MPI_Status *status)
{
    return call_run((struct io_call){fh, WRITE_COLLECTIVE, AT_OWN_POINTER, 0, buf, count, datatype},
                    status);
}

int mpi_file_iwrite_all(struct file *fh, const void *buf, MPI_Count count,
                        struct datatype *datatype, struct request **request)
{
    return call_start(
        (struct io_call){fh, WRITE_COLLECTIVE, AT_OWN_POINTER, 0, buf, count, datatype}, request);
}

int mpi_file_write_all_begin(struct file *fh, const void *buf, MPI_Count count,
                             struct datatype *datatype)
{
    return call_begin_split(
        (struct io_call){fh, WRITE_COLLECTIVE, AT_OWN_POINTER, 0, buf, count, datatype});
}

int mpi_file_write_at(struct file *fh, MPI_Offset offset, const void *buf, MPI_Count count,
                      struct datatype *datatype, MPI_Status *status)
{
    return call_run((struct io_call){fh, WRITE, AT_OFFSET, offset, buf, count, datatype}, status);
}

int mpi_file_iwrite_at(struct file *fh, MPI_Offset offset, const void *buf, MPI_Count count,
                       struct datatype *datatype, struct request **request)
{
    return call_start((struct io_call){fh, WRITE, AT_OFFSET, offset, buf, count, datatype},
                      request);
}

int mpi_file_write_at_all(struct file *fh, MPI_Offset offset, const void *buf, MPI_Count count,
                          struct datatype *datatype, MPI_Status *status)
{
    return call_run((struct io_call){fh, WRITE_COLLECTIVE, AT_OFFSET, offset, buf, count, datatype},
                    status);
}

int mpi_file_iwrite_at_all(struct file *fh, MPI_Offset offset, const void *buf, MPI_Count count,
                           struct datatype *datatype, struct request **request)
{
    return call_start(
        (struct io_call){fh, WRITE_COLLECTIVE, AT_OFFSET, offset, buf, count, datatype}, request);
}

int mpi_file_write_at_all_begin(struct file *fh, MPI_Offset offset, const void *buf,
                                MPI_Count count, struct datatype *datatype)
{
    return call_begin_split(
        (struct io_call){fh, WRITE_COLLECTIVE, AT_OFFSET, offset, buf, count, datatype});
}

int mpi_file_write_shared(struct file *fh, const void *buf, MPI_Count count,
                          struct datatype *datatype, MPI_Status *status)
{
    return call_run((struct io_call){fh, WRITE, AT_SHARED_POINTER, 0, buf, count, datatype},
                    status);
}

int mpi_file_iwrite_shared(struct file *fh, const void *buf, MPI_Count count,
                           struct datatype *datatype, struct request **request)
{
    return call_start((struct io_call){fh, WRITE, AT_SHARED_POINTER, 0, buf, count, datatype},
                      request);
}

int mpi_file_write_ordered(struct file *fh, const void *buf, MPI_Count count,
                           struct datatype *datatype, MPI_Status *status)
{
    return call_run((struct io_call){fh, WRITE_COLLECTIVE, IN_RANK_ORDER, 0, buf, count, datatype},
                    status);
}

int mpi_file_write_ordered_begin(struct file *fh, const void *buf, MPI_Count count,
                                 struct datatype *datatype)
{
    return call_begin_split(
        (struct io_call){fh, WRITE_COLLECTIVE, IN_RANK_ORDER, 0, buf, count, datatype});
}

int mpi_file_write_all_end(struct file *fh, const void *buf, MPI_Status *status)
{
    (void)buf;
    return call_end_split(fh, SPLIT_WRITE, status);
}
