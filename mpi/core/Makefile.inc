mpi_sources += \
    mpi/core/comm.h \
    mpi/core/completion.c \
    mpi/core/cvars.c mpi/core/cvars.h mpi/core/cvars.table \
    mpi/core/errors.h \
    mpi/core/generalized.c \
    mpi/core/group.h \
    mpi/core/object.c mpi/core/object.h \
    mpi/core/request.c mpi/core/request.h \
    mpi/core/runtime.c mpi/core/runtime.h \
    mpi/core/session.h \
    mpi/core/status.c mpi/core/status.h \
    mpi/core/threads.c mpi/core/threads.h
