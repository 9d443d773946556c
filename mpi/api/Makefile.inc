mpi_sources += \
    mpi/api/arguments.h \
    mpi/api/checks.c mpi/api/checks.h
