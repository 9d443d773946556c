noinst_LIBRARIES += mpi/comm/libcomm.a
mpi_comm_libcomm_a_SOURCES = \
    mpi/comm/cartesian.c \
    mpi/comm/comm_create.c mpi/comm/comm_create.h \
    mpi/comm/comm_free.c \
    mpi/comm/comm_hints.c mpi/comm/comm_hints.h \
    mpi/comm/connected_jobs.c mpi/comm/connected_jobs.h \
    mpi/comm/dims.c \
    mpi/comm/dist_graph.c \
    mpi/comm/graph.c \
    mpi/comm/intercomm.c \
    mpi/comm/intercomm_handshake.c mpi/comm/intercomm_handshake.h \
    mpi/comm/split_type.c \
    mpi/comm/virtual_topology.c mpi/comm/virtual_topology.h
