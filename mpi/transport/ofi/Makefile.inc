noinst_LIBRARIES += mpi/transport/ofi/libofi.a
mpi_transport_ofi_libofi_a_SOURCES = mpi/transport/ofi/hardware.c mpi/transport/ofi/ofi.h
mpi/transport/ofi/%.o: AM_CFLAGS += $(FABRIC_CFLAGS)

if HAVE_FABRIC
mpi_transport_ofi_libofi_a_SOURCES += \
    mpi/transport/ofi/channel.c mpi/transport/ofi/channel.h \
    mpi/transport/ofi/frame_pool.c mpi/transport/ofi/frame_pool.h \
    mpi/transport/ofi/libfabric.c mpi/transport/ofi/libfabric.h \
    mpi/transport/ofi/ofi.c mpi/transport/ofi/ofi_types.h \
    mpi/transport/ofi/ofi_control.c mpi/transport/ofi/ofi_control.h \
    mpi/transport/ofi/ofi_port.c mpi/transport/ofi/ofi_port.h \
    mpi/transport/ofi/ofi_queue.c mpi/transport/ofi/ofi_queue.h \
    mpi/transport/ofi/ofi_rdma.c mpi/transport/ofi/ofi_rdma.h \
    mpi/transport/ofi/ofi_receive.c mpi/transport/ofi/ofi_receive.h \
    mpi/transport/ofi/ofi_send.c mpi/transport/ofi/ofi_send.h \
    mpi/transport/ofi/provider.c mpi/transport/ofi/provider.h
else
mpi_transport_ofi_libofi_a_SOURCES += mpi/transport/ofi/absent.c
endif
