mpi_test_sources += \
    tests/mpi/core/abi.c \
    tests/mpi/core/alloc_mem.c \
    tests/mpi/core/attributes.c \
    tests/mpi/core/communicators.c \
    tests/mpi/core/environment.c \
    tests/mpi/core/errors.c \
    tests/mpi/core/groups.c \
    tests/mpi/core/handles.c \
    tests/mpi/core/hardships.c \
    tests/mpi/core/info.c \
    tests/mpi/core/many_objects.c \
    tests/mpi/core/mismatches.c \
    tests/mpi/core/ompi_abi.c \
    tests/mpi/core/start.c \
    tests/mpi/core/topologies.c
