mpi_sources += \
    mpi/api/mpich_symbols.c
