mpi_test_sources += \
    tests/mpi/datatype/area.c \
    tests/mpi/datatype/external32.c \
    tests/mpi/datatype/first_use.c \
    tests/mpi/datatype/limits.c \
    tests/mpi/datatype/model.c tests/mpi/datatype/model.h \
    tests/mpi/datatype/operations.c \
    tests/mpi/datatype/properties.c \
    tests/mpi/datatype/random_types.c \
    tests/mpi/datatype/refusals.c \
    tests/mpi/datatype/strides.c \
    tests/mpi/datatype/user_operations.c
