mpi_test_sources += \
    tests/mpi/coll/lifetimes.c \
    tests/mpi/coll/mixing.c \
    tests/mpi/coll/moving.c \
    tests/mpi/coll/neighbors.c \
    tests/mpi/coll/ordering.c \
    tests/mpi/coll/reducing.c \
    tests/mpi/coll/refusals.c \
    tests/mpi/coll/resources.c \
    tests/mpi/coll/rounding.c \
    tests/mpi/coll/trees.c \
    tests/mpi/coll/trial.c tests/mpi/coll/trial.h
