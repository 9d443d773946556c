noinst_LIBRARIES += mpi/io/libio.a
mpi_io_libio_a_SOURCES = \
    mpi/io/access.h \
    mpi/io/aggregator.c mpi/io/aggregator.h \
    mpi/io/agreement.c mpi/io/agreement.h \
    mpi/io/block_message.c mpi/io/block_message.h \
    mpi/io/call.c mpi/io/call.h \
    mpi/io/collective_write.c mpi/io/collective_write.h \
    mpi/io/file.c mpi/io/file.h \
    mpi/io/handlers.c mpi/io/handlers.h \
    mpi/io/hints.c mpi/io/hints.h \
    mpi/io/independent.c \
    mpi/io/nonblocking.c mpi/io/nonblocking.h \
    mpi/io/pointers.c \
    mpi/io/properties.c \
    mpi/io/reads_and_writes.c \
    mpi/io/shared_pointer.c mpi/io/shared_pointer.h \
    mpi/io/worker.c mpi/io/worker.h
