noinst_LIBRARIES += mpi/rma/librma.a
mpi_rma_librma_a_SOURCES = \
    mpi/rma/access.c mpi/rma/access.h \
    mpi/rma/batch.c mpi/rma/batch.h \
    mpi/rma/batch_apply.c \
    mpi/rma/batch_message.h \
    mpi/rma/offers.c mpi/rma/offers.h \
    mpi/rma/on_node.c mpi/rma/on_node.h \
    mpi/rma/origin.c mpi/rma/origin.h \
    mpi/rma/range_set.c mpi/rma/range_set.h \
    mpi/rma/regions.c mpi/rma/regions.h \
    mpi/rma/segment.c mpi/rma/segment.h \
    mpi/rma/service.c mpi/rma/service.h \
    mpi/rma/target_lock.c mpi/rma/target_lock.h \
    mpi/rma/target_queue.c mpi/rma/target_queue.h \
    mpi/rma/window.c mpi/rma/window.h \
    mpi/rma/window_rdma.c mpi/rma/window_rdma.h
