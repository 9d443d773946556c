noinst_LIBRARIES += mpi/device/libdevice.a
mpi_device_libdevice_a_SOURCES = \
    mpi/device/cuda.c mpi/device/cuda_driver.h \
    mpi/device/device.h \
    mpi/device/ipc_cache.c mpi/device/ipc_cache.h \
    mpi/device/loader_watch.c mpi/device/loader_watch.h \
    mpi/device/pinned.c mpi/device/pinned.h
