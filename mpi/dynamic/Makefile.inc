mpi_sources += \
    mpi/dynamic/line.c mpi/dynamic/line.h \
    mpi/dynamic/names.c \
    mpi/dynamic/parent.c mpi/dynamic/parent.h \
    mpi/dynamic/ports.c mpi/dynamic/ports.h \
    mpi/dynamic/spawn.c \
    mpi/dynamic/ties.c mpi/dynamic/ties.h
