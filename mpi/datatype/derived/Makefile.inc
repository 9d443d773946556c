noinst_LIBRARIES += mpi/datatype/derived/libderived.a
mpi_datatype_derived_libderived_a_SOURCES = \
    mpi/datatype/derived/arrays.c \
    mpi/datatype/derived/constructors.c \
    mpi/datatype/derived/contents.c mpi/datatype/derived/contents.h \
    mpi/datatype/derived/derived.c mpi/datatype/derived/derived.h \
    mpi/datatype/derived/fortran.c \
    mpi/datatype/derived/measure.c mpi/datatype/derived/measure.h \
    mpi/datatype/derived/mpi1_removed.c \
    mpi/datatype/derived/serialize.c mpi/datatype/derived/serialize.h
