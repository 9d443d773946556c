noinst_LIBRARIES += mpi/p2p/calls/libcalls.a
mpi_p2p_calls_libcalls_a_SOURCES = \
    mpi/p2p/calls/buffered.c mpi/p2p/calls/buffered.h \
    mpi/p2p/calls/completion.c \
    mpi/p2p/calls/generalized.c mpi/p2p/calls/generalized.h \
    mpi/p2p/calls/partitioned.c mpi/p2p/calls/partitioned.h \
    mpi/p2p/calls/probe.c \
    mpi/p2p/calls/receive.c \
    mpi/p2p/calls/send.c \
    mpi/p2p/calls/sendrecv.c \
    mpi/p2p/calls/transfer_request.c mpi/p2p/calls/transfer_request.h
