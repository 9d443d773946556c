noinst_LIBRARIES += mpi/init/libinit.a
mpi_init_libinit_a_SOURCES = \
    mpi/init/abi_queries.c \
    mpi/init/attribute_calls.c \
    mpi/init/environment.c \
    mpi/init/extension_queries.c \
    mpi/init/info_env.c \
    mpi/init/line_buffering.c mpi/init/line_buffering.h \
    mpi/init/runtime.c mpi/init/runtime.h \
    mpi/init/session.c \
    mpi/init/world.c mpi/init/world.h
