mpi_test_sources += \
    tests/mpi/tools/control.c \
    tests/mpi/tools/performance.c
