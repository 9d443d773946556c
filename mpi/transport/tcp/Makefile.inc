noinst_LIBRARIES += mpi/transport/tcp/libtcp.a
mpi_transport_tcp_libtcp_a_SOURCES = \
    mpi/transport/tcp/acceptor.c mpi/transport/tcp/acceptor.h \
    mpi/transport/tcp/congestion_control.c mpi/transport/tcp/congestion_control.h \
    mpi/transport/tcp/tcp.c mpi/transport/tcp/tcp.h \
    mpi/transport/tcp/tcp_connection.c mpi/transport/tcp/tcp_connection.h \
    mpi/transport/tcp/tcp_stream.c mpi/transport/tcp/tcp_stream.h
