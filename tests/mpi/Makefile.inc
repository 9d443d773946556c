# The runtime's cases, built for each ABI. tests/e2e/test_runtime*.py run them.

mpi_test_sources = \
    tests/mpi/case.c tests/mpi/case.h tests/mpi/interruptions.c tests/mpi/interruptions.h \
    tests/mpi/queries.h tests/mpi/usage.c tests/mpi/usage.h
include tests/mpi/core/Makefile.inc
include tests/mpi/datatype/Makefile.inc
include tests/mpi/p2p/Makefile.inc
include tests/mpi/coll/Makefile.inc
include tests/mpi/dynamic/Makefile.inc
include tests/mpi/io/Makefile.inc
include tests/mpi/rma/Makefile.inc
include tests/mpi/stream/Makefile.inc
include tests/mpi/tools/Makefile.inc

check_PROGRAMS += tests/mpi/cases tests/mpi/cases_mpich tests/mpi/cases_ompi

tests_mpi_cases_SOURCES = $(mpi_test_sources)
tests_mpi_cases_CPPFLAGS = $(AM_CPPFLAGS) -Iinclude
tests_mpi_cases_LDFLAGS = -Wl,-rpath,'$$ORIGIN/../../lib'
tests_mpi_cases_LDADD = lib/libmpi_abi.so.1 -lm

tests_mpi_cases_mpich_SOURCES = $(mpi_test_sources)
tests_mpi_cases_mpich_CPPFLAGS = $(AM_CPPFLAGS) -Impi/api/mpich
tests_mpi_cases_mpich_LDFLAGS = -Wl,-rpath,'$$ORIGIN/../../lib/volley'
tests_mpi_cases_mpich_LDADD = lib/volley/libmpi.so.12 -lm

tests_mpi_cases_ompi_SOURCES = $(mpi_test_sources)
tests_mpi_cases_ompi_CPPFLAGS = $(AM_CPPFLAGS) -Impi/api/ompi
tests_mpi_cases_ompi_LDFLAGS = -Wl,-rpath,'$$ORIGIN/../../lib/volley'
tests_mpi_cases_ompi_LDADD = lib/volley/libmpi.so.40 -lm

# Cases that call functions inside the library, and so are linked with its objects.
check_PROGRAMS += tests/mpi/cases_internal
tests_mpi_cases_internal_SOURCES = \
    tests/mpi/case.c tests/mpi/datatype/area.c tests/mpi/datatype/model.c \
    tests/mpi/internal_cpu_sharing.c \
    tests/mpi/internal_datatype.c tests/mpi/internal_progress.c tests/mpi/internal_queues.c \
    tests/mpi/interruptions.c
tests_mpi_cases_internal_CPPFLAGS = $(AM_CPPFLAGS) -Iinclude
tests_mpi_cases_internal_LDADD = $(lib_libmpi_abi_so_1_OBJECTS) $(lib_libmpi_abi_so_1_LDADD)
tests_mpi_cases_internal_DEPENDENCIES = \
    $(lib_libmpi_abi_so_1_OBJECTS) $(lib_libmpi_abi_so_1_DEPENDENCIES)

include tests/mpi/device/Makefile.inc
