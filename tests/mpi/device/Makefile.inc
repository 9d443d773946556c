# These cases need a CUDA driver, so they make programs of their own. scripts/check-gpu builds the
# same sources.

device_test_sources = \
    tests/cuda/loader.c tests/cuda/loader.h tests/mpi/case.c \
    tests/mpi/datatype/area.c tests/mpi/datatype/model.c tests/mpi/io/scratch.c \
    tests/mpi/device/driver_facts.c tests/mpi/device/driver_misuse.c \
    tests/mpi/device/device_collectives.c tests/mpi/device/device_files.c \
    tests/mpi/device/device_interruptions.c \
    tests/mpi/device/device_ipc.c tests/mpi/device/device_messages.c \
    tests/mpi/device/device_start.c tests/mpi/device/device_streams.c \
    tests/mpi/device/device_types.c tests/mpi/device/device_windows.c \
    tests/mpi/device/gpu.c tests/mpi/device/gpu.h

# What differs between the ABIs.
device_abi_test_sources = \
    tests/cuda/loader.c tests/mpi/case.c tests/mpi/device/device_start.c \
    tests/mpi/device/device_streams.c tests/mpi/device/gpu.c

check_PROGRAMS += tests/mpi/cases_device tests/mpi/cases_device_mpich tests/mpi/cases_device_ompi

tests_mpi_cases_device_SOURCES = $(device_test_sources)
tests_mpi_cases_device_CPPFLAGS = $(tests_mpi_cases_CPPFLAGS)
tests_mpi_cases_device_LDFLAGS = $(tests_mpi_cases_LDFLAGS)
tests_mpi_cases_device_LDADD = lib/libmpi_abi.so.1

tests_mpi_cases_device_mpich_SOURCES = $(device_abi_test_sources)
tests_mpi_cases_device_mpich_CPPFLAGS = $(tests_mpi_cases_mpich_CPPFLAGS)
tests_mpi_cases_device_mpich_LDFLAGS = $(tests_mpi_cases_mpich_LDFLAGS)
tests_mpi_cases_device_mpich_LDADD = lib/volley/libmpi.so.12

tests_mpi_cases_device_ompi_SOURCES = $(device_abi_test_sources)
tests_mpi_cases_device_ompi_CPPFLAGS = $(tests_mpi_cases_ompi_CPPFLAGS)
tests_mpi_cases_device_ompi_LDFLAGS = $(tests_mpi_cases_ompi_LDFLAGS)
tests_mpi_cases_device_ompi_LDADD = lib/volley/libmpi.so.40
