noinst_LIBRARIES += mpi/rma/calls/libcalls.a
mpi_rma_calls_libcalls_a_SOURCES = \
    mpi/rma/calls/accumulate.c \
    mpi/rma/calls/create.c \
    mpi/rma/calls/fence.c \
    mpi/rma/calls/hints.c \
    mpi/rma/calls/operation.c mpi/rma/calls/operation.h \
    mpi/rma/calls/passive.c \
    mpi/rma/calls/pscw.c \
    mpi/rma/calls/put_get.c \
    mpi/rma/calls/queries.c
