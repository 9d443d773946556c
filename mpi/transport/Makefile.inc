mpi_sources += \
    mpi/transport/wire.h
