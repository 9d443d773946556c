mpi_sources += \
    mpi/api/arguments.h \
    mpi/api/checks.c mpi/api/checks.h \
    mpi/api/companions.c mpi/api/companions.h \
    mpi/api/mpich_symbols.c
