noinst_LIBRARIES += mpi/datatype/op/libop.a
mpi_datatype_op_libop_a_SOURCES = \
    mpi/datatype/op/half.c mpi/datatype/op/half.h \
    mpi/datatype/op/kernels.h \
    mpi/datatype/op/logical.c mpi/datatype/op/logical.h \
    mpi/datatype/op/masked_kernels.c \
    mpi/datatype/op/op.c mpi/datatype/op/op.h \
    mpi/datatype/op/scalar_kernels.c \
    mpi/datatype/op/vector_kernels.c
