noinst_LIBRARIES += mpi/device/libdevice.a
mpi_device_libdevice_a_SOURCES = \
    mpi/device/cuda.c mpi/device/cuda_driver.h \
    mpi/device/device.h \
    mpi/device/ipc_cache.c mpi/device/ipc_cache.h \
    mpi/device/loader_watch.c mpi/device/loader_watch.h \
    mpi/device/pinned.c mpi/device/pinned.h

mpi_private_PROGRAMS += lib/volley/last_object.so
lib_volley_last_object_so_SOURCES = mpi/device/last_object.c
lib_volley_last_object_so_CFLAGS = $(AM_CFLAGS) $(mpi_cflags)
lib_volley_last_object_so_LDFLAGS = $(module_flags)
