mpi_test_sources += \
    tests/mpi/io/consistency.c \
    tests/mpi/io/datareps.c \
    tests/mpi/io/failures.c \
    tests/mpi/io/merging.c \
    tests/mpi/io/opening.c \
    tests/mpi/io/overlap.c \
    tests/mpi/io/scattering.c \
    tests/mpi/io/scratch.c tests/mpi/io/scratch.h \
    tests/mpi/io/sharing.c \
    tests/mpi/io/spy.c tests/mpi/io/spy.h \
    tests/mpi/io/views.c
