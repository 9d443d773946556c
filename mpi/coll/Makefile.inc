mpi_sources += \
    mpi/coll/allgather.c \
    mpi/coll/allreduce.c \
    mpi/coll/alltoall.c \
    mpi/coll/barrier.c \
    mpi/coll/bcast.c \
    mpi/coll/blocks.c mpi/coll/blocks.h \
    mpi/coll/board.c mpi/coll/board.h \
    mpi/coll/board_setup.c \
    mpi/coll/butterfly.c \
    mpi/coll/collectives.h \
    mpi/coll/errand.c mpi/coll/errand.h \
    mpi/coll/gather_scatter.c \
    mpi/coll/layout.c mpi/coll/layout.h \
    mpi/coll/neighbor.c \
    mpi/coll/plans.h \
    mpi/coll/reduce.c \
    mpi/coll/reduce_scatter.c \
    mpi/coll/reduction.c mpi/coll/reduction.h \
    mpi/coll/scan.c \
    mpi/coll/schedule.c mpi/coll/schedule.h \
    mpi/coll/shared.h \
    mpi/coll/shared_bcast.c \
    mpi/coll/shared_exchange.c \
    mpi/coll/shared_reduce.c \
    mpi/coll/steps.c mpi/coll/steps.h \
    mpi/coll/team.h \
    mpi/coll/tree.c mpi/coll/tree.h
