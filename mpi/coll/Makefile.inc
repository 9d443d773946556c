noinst_LIBRARIES += mpi/coll/libcoll.a
mpi_coll_libcoll_a_SOURCES = \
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
