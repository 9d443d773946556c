mpi_sources += \
    mpi/coll/allgather.c \
    mpi/coll/allreduce.c \
    mpi/coll/alltoall.c \
    mpi/coll/barrier.c \
    mpi/coll/bcast.c \
    mpi/coll/gather_scatter.c \
    mpi/coll/neighbor.c \
    mpi/coll/plans.h \
    mpi/coll/reduce.c \
    mpi/coll/reduce_scatter.c \
    mpi/coll/scan.c
