noinst_LIBRARIES += mpi/stream/libstream.a
mpi_stream_libstream_a_SOURCES = \
    mpi/stream/enqueue.c \
    mpi/stream/gpu_order.c mpi/stream/gpu_order.h \
    mpi/stream/queue.c mpi/stream/queue.h \
    mpi/stream/stream.c mpi/stream/stream.h \
    mpi/stream/stream_comm.c
