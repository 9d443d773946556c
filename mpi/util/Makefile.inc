mpi_sources += \
    mpi/util/arguments.h \
    mpi/util/compiler.h \
    mpi/util/cvars.c mpi/util/cvars.h mpi/util/cvars.table \
    mpi/util/readiness.c mpi/util/readiness.h \
    mpi/util/threads.c mpi/util/threads.h
