noinst_LIBRARIES += mpi/tools/libtools.a
mpi_tools_libtools_a_SOURCES = \
    mpi/tools/categories.c \
    mpi/tools/control.c \
    mpi/tools/performance.c \
    mpi/tools/tools.c mpi/tools/tools.h
