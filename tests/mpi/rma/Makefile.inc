mpi_test_sources += \
    tests/mpi/rma/arena.c tests/mpi/rma/arena.h \
    tests/mpi/rma/atomicity.c \
    tests/mpi/rma/batches.c \
    tests/mpi/rma/completion.c \
    tests/mpi/rma/fences.c \
    tests/mpi/rma/mistakes.c \
    tests/mpi/rma/random_operations.c \
    tests/mpi/rma/resources.c \
    tests/mpi/rma/windows.c
