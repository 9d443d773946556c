mpi_sources += \
    mpi/transport/address.c mpi/transport/address.h \
    mpi/transport/bell.c mpi/transport/bell.h \
    mpi/transport/connection.c mpi/transport/connection.h \
    mpi/transport/direct.c mpi/transport/direct.h \
    mpi/transport/gaps.c mpi/transport/gaps.h \
    mpi/transport/handover.c mpi/transport/handover.h \
    mpi/transport/lobby.c mpi/transport/lobby.h \
    mpi/transport/node.c mpi/transport/node.h \
    mpi/transport/overflow.c mpi/transport/overflow.h \
    mpi/transport/shm.c mpi/transport/shm.h \
    mpi/transport/tcp.c mpi/transport/tcp.h \
    mpi/transport/wire.h
