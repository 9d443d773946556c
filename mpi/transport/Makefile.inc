noinst_LIBRARIES += mpi/transport/libtransport.a
mpi_transport_libtransport_a_SOURCES = \
    mpi/transport/poll_pace.c mpi/transport/poll_pace.h mpi/transport/rdma.h \
    mpi/transport/transport.c mpi/transport/transport.h
