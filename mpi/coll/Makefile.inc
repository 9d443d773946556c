mpi_sources += \
    mpi/coll/allgather.c \
    mpi/coll/allreduce.c \
    mpi/coll/alltoall.c \
    mpi/coll/barrier.c \
    mpi/coll/bcast.c \
    mpi/coll/blocks.c mpi/coll/blocks.h \
    mpi/coll/collectives.h \
    mpi/coll/gather_scatter.c \
    mpi/coll/hierarchy.c mpi/coll/hierarchy.h \
    mpi/coll/neighbor.c \
    mpi/coll/plans.h \
    mpi/coll/recursive_doubling.c \
    mpi/coll/reduce.c \
    mpi/coll/reduce_scatter.c \
    mpi/coll/reduction.c mpi/coll/reduction.h \
    mpi/coll/scan.c \
    mpi/coll/schedule.c mpi/coll/schedule.h \
    mpi/coll/shm_bcast.c \
    mpi/coll/shm_collectives.h \
    mpi/coll/shm_exchange.c \
    mpi/coll/shm_op.c mpi/coll/shm_op.h \
    mpi/coll/shm_reduce.c \
    mpi/coll/shm_region.c mpi/coll/shm_region.h \
    mpi/coll/shm_region_setup.c \
    mpi/coll/steps.c mpi/coll/steps.h \
    mpi/coll/team.h \
    mpi/coll/tree.c mpi/coll/tree.h
