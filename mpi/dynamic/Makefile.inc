noinst_LIBRARIES += mpi/dynamic/libdynamic.a
mpi_dynamic_libdynamic_a_SOURCES = \
    mpi/dynamic/leader_socket.c mpi/dynamic/leader_socket.h \
    mpi/dynamic/names.c \
    mpi/dynamic/parent.c mpi/dynamic/parent.h \
    mpi/dynamic/ports.c mpi/dynamic/ports.h \
    mpi/dynamic/spawn.c
