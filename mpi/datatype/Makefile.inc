mpi_sources += \
    mpi/datatype/arrays.c \
    mpi/datatype/blocks.c mpi/datatype/blocks.h \
    mpi/datatype/constructors.c \
    mpi/datatype/contents.c mpi/datatype/contents.h \
    mpi/datatype/copy.c \
    mpi/datatype/dataloop.c mpi/datatype/dataloop.h \
    mpi/datatype/datatype.h \
    mpi/datatype/derived.c mpi/datatype/derived.h \
    mpi/datatype/elements.c \
    mpi/datatype/external32.c mpi/datatype/external32.h \
    mpi/datatype/fortran.c \
    mpi/datatype/instructions.c mpi/datatype/instructions.h \
    mpi/datatype/measure.c mpi/datatype/measure.h \
    mpi/datatype/pack.c \
    mpi/datatype/payload.c \
    mpi/datatype/predefined.c mpi/datatype/predefined.h \
    mpi/datatype/queries.c \
    mpi/datatype/removed.c \
    mpi/datatype/representation.h \
    mpi/datatype/runs.c mpi/datatype/runs.h \
    mpi/datatype/serialize.c mpi/datatype/serialize.h \
    mpi/datatype/shuffle.c mpi/datatype/shuffle.h \
    mpi/datatype/signature.c mpi/datatype/signature.h \
    mpi/datatype/small_copy.h \
    mpi/datatype/walk.c mpi/datatype/walk.h
