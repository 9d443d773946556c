mpi_sources += \
    mpi/datatype/datatype.h \
    mpi/datatype/op.h
