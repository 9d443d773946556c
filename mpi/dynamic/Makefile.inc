mpi_sources += \
    mpi/dynamic/leader_socket.c mpi/dynamic/leader_socket.h \
    mpi/dynamic/names.c \
    mpi/dynamic/parent.c mpi/dynamic/parent.h \
    mpi/dynamic/ports.c mpi/dynamic/ports.h \
    mpi/dynamic/spawn.c
