noinst_LIBRARIES += mpi/transport/socket/libsocket.a
mpi_transport_socket_libsocket_a_SOURCES = \
    mpi/transport/socket/address.c mpi/transport/socket/address.h \
    mpi/transport/socket/token_listener.c mpi/transport/socket/token_listener.h
