mpi_sources += \
    mpi/rma/access.c mpi/rma/access.h \
    mpi/rma/accumulate.c \
    mpi/rma/active.c \
    mpi/rma/create.c \
    mpi/rma/dispatch.c mpi/rma/dispatch.h \
    mpi/rma/guard.c mpi/rma/guard.h \
    mpi/rma/hints.c \
    mpi/rma/kernel_copy.c mpi/rma/kernel_copy.h \
    mpi/rma/operation.c mpi/rma/operation.h \
    mpi/rma/order.h \
    mpi/rma/origin.c mpi/rma/origin.h \
    mpi/rma/passive.c \
    mpi/rma/put_get.c \
    mpi/rma/queries.c \
    mpi/rma/regions.c mpi/rma/regions.h \
    mpi/rma/segment.c mpi/rma/segment.h \
    mpi/rma/service.c mpi/rma/service.h \
    mpi/rma/window.c mpi/rma/window.h
