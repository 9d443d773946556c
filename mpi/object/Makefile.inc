noinst_LIBRARIES += mpi/object/libobject.a
mpi_object_libobject_a_SOURCES = \
    mpi/object/abi.h \
    mpi/object/attributes.c mpi/object/attributes.h \
    mpi/object/checks.c mpi/object/checks.h \
    mpi/object/comm.c mpi/object/comm.h \
    mpi/object/errhandler.c mpi/object/errhandler.h \
    mpi/object/error_classes.c mpi/object/error_classes.h \
    mpi/object/error_codes.c mpi/object/error_codes.h \
    mpi/object/errors.c mpi/object/errors.h \
    mpi/object/group.c mpi/object/group.h \
    mpi/object/group_algebra.c \
    mpi/object/info.c mpi/object/info.h \
    mpi/object/language_callback.h \
    mpi/object/memory_kinds.c mpi/object/memory_kinds.h \
    mpi/object/object.c mpi/object/object.h \
    mpi/object/object_name.c mpi/object/object_name.h \
    mpi/object/process_sets.c mpi/object/process_sets.h \
    mpi/object/recycler.h \
    mpi/object/session.h \
    mpi/object/status.h
