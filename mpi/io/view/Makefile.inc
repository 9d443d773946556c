noinst_LIBRARIES += mpi/io/view/libview.a
mpi_io_view_libview_a_SOURCES = \
    mpi/io/view/datarep.c mpi/io/view/datarep.h \
    mpi/io/view/pack_stream.c mpi/io/view/pack_stream.h \
    mpi/io/view/type_order.c mpi/io/view/type_order.h \
    mpi/io/view/view.c mpi/io/view/view.h
