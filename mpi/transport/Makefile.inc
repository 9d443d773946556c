mpi_sources += \
    mpi/transport/network.c mpi/transport/network.h \
    mpi/transport/transport.c mpi/transport/transport.h
