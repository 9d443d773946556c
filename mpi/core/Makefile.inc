mpi_sources += \
    mpi/core/abi.c \
    mpi/core/allocation.c mpi/core/allocation.h \
    mpi/core/attribute_calls.c \
    mpi/core/attributes.c mpi/core/attributes.h \
    mpi/core/cartesian.c \
    mpi/core/comm.c mpi/core/comm.h \
    mpi/core/comm_create.c \
    mpi/core/comm_hints.c \
    mpi/core/completion.c \
    mpi/core/cvars.c mpi/core/cvars.h mpi/core/cvars.table \
    mpi/core/dims.c \
    mpi/core/dist_graph.c \
    mpi/core/environment.c \
    mpi/core/errhandler.c mpi/core/errhandler.h \
    mpi/core/error_classes.c mpi/core/error_classes.h \
    mpi/core/error_codes.c mpi/core/error_codes.h \
    mpi/core/errors.c mpi/core/errors.h \
    mpi/core/foreign.h \
    mpi/core/generalized.c \
    mpi/core/graph.c \
    mpi/core/group.c mpi/core/group.h \
    mpi/core/group_algebra.c \
    mpi/core/info.c mpi/core/info.h \
    mpi/core/info_env.c \
    mpi/core/intercomm.c \
    mpi/core/line_buffering.c mpi/core/line_buffering.h \
    mpi/core/meeting.c mpi/core/meeting.h \
    mpi/core/memory_kinds.c mpi/core/memory_kinds.h \
    mpi/core/mpich_abi.c \
    mpi/core/object.c mpi/core/object.h \
    mpi/core/object_name.c mpi/core/object_name.h \
    mpi/core/own_memory.c mpi/core/own_memory.h \
    mpi/core/process_sets.c mpi/core/process_sets.h \
    mpi/core/readiness.c mpi/core/readiness.h \
    mpi/core/request.c mpi/core/request.h \
    mpi/core/runtime.c mpi/core/runtime.h \
    mpi/core/session.c mpi/core/session.h \
    mpi/core/speed.h \
    mpi/core/split_type.c \
    mpi/core/status.c mpi/core/status.h \
    mpi/core/threads.c mpi/core/threads.h \
    mpi/core/topology.c mpi/core/topology.h \
    mpi/core/world.c mpi/core/world.h
