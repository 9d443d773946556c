noinst_LIBRARIES += mpi/coll/node/libnode.a
mpi_coll_node_libnode_a_SOURCES = \
    mpi/coll/node/hierarchy.c mpi/coll/node/hierarchy.h \
    mpi/coll/node/shm_allreduce.c \
    mpi/coll/node/shm_bcast.c \
    mpi/coll/node/shm_collectives.h \
    mpi/coll/node/shm_exchange.c \
    mpi/coll/node/shm_fold.c mpi/coll/node/shm_fold.h \
    mpi/coll/node/shm_mapping.c mpi/coll/node/shm_mapping.h \
    mpi/coll/node/shm_op.c mpi/coll/node/shm_op.h \
    mpi/coll/node/shm_reduce.c \
    mpi/coll/node/shm_reduce_scatter.c \
    mpi/coll/node/shm_region.c mpi/coll/node/shm_region.h \
    mpi/coll/node/shm_region_setup.c \
    mpi/coll/node/shm_scan.c
