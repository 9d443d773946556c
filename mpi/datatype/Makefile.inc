noinst_LIBRARIES += mpi/datatype/libdatatype.a
mpi_datatype_libdatatype_a_SOURCES = \
    mpi/datatype/block_lengths.h \
    mpi/datatype/blocks.c mpi/datatype/blocks.h \
    mpi/datatype/copy.c \
    mpi/datatype/dataloop.c mpi/datatype/dataloop.h \
    mpi/datatype/datatype.h \
    mpi/datatype/device_payload.c mpi/datatype/device_payload.h \
    mpi/datatype/elements.c \
    mpi/datatype/external32.c mpi/datatype/external32.h \
    mpi/datatype/instructions.c mpi/datatype/instructions.h \
    mpi/datatype/mirror.c mpi/datatype/mirror.h \
    mpi/datatype/pack.c \
    mpi/datatype/payload.c \
    mpi/datatype/predefined.c mpi/datatype/predefined.h \
    mpi/datatype/queries.c \
    mpi/datatype/representation.h \
    mpi/datatype/runs.c mpi/datatype/runs.h \
    mpi/datatype/shuffle.c mpi/datatype/shuffle.h \
    mpi/datatype/signature.c mpi/datatype/signature.h \
    mpi/datatype/small_copy.h \
    mpi/datatype/strided_copy.c mpi/datatype/strided_copy.h \
    mpi/datatype/walk.c mpi/datatype/walk.h
