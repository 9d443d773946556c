mpi_sources += \
    mpi/tools/categories.c \
    mpi/tools/control.c \
    mpi/tools/performance.c \
    mpi/tools/tools.c mpi/tools/tools.h
