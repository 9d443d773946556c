noinst_LIBRARIES += mpi/transport/network/libnetwork.a
mpi_transport_network_libnetwork_a_SOURCES = \
    mpi/transport/network/network.c mpi/transport/network/network.h
