noinst_LIBRARIES += mpi/transport/libtransport.a
mpi_transport_libtransport_a_SOURCES = \
    mpi/transport/network.c mpi/transport/network.h \
    mpi/transport/transport.c mpi/transport/transport.h
