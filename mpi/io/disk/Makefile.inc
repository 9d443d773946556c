noinst_LIBRARIES += mpi/io/disk/libdisk.a
mpi_io_disk_libdisk_a_SOURCES = \
    mpi/io/disk/disk.c mpi/io/disk/disk.h \
    mpi/io/disk/fault.c mpi/io/disk/fault.h \
    mpi/io/disk/file_mapping.c mpi/io/disk/file_mapping.h \
    mpi/io/disk/file_system.c mpi/io/disk/file_system.h \
    mpi/io/disk/run_writer.c mpi/io/disk/run_writer.h \
    mpi/io/disk/statx.h
