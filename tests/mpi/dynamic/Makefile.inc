mpi_test_sources += \
    tests/mpi/dynamic/children.c tests/mpi/dynamic/children.h \
    tests/mpi/dynamic/failures.c \
    tests/mpi/dynamic/joining.c \
    tests/mpi/dynamic/ports.c \
    tests/mpi/dynamic/process_sets.c \
    tests/mpi/dynamic/spawning.c
