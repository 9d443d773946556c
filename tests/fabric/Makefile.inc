# A libfabric that makes the demands of network hardware, and a program that tests it.

EXTRA_DIST += tests/fabric/README.md tests/fabric/strict/exports.map

if HAVE_FABRIC
if HAVE_GLIBC
check_PROGRAMS += tests/fabric/libfabric.so.1 tests/fabric/client
endif

tests_fabric_libfabric_so_1_SOURCES = \
    tests/fabric/strict/address_vector.c \
    tests/fabric/strict/completion_queue.c \
    tests/fabric/strict/domain.c \
    tests/fabric/strict/endpoint.c \
    tests/fabric/strict/info.c \
    tests/fabric/strict/objects.h \
    tests/fabric/strict/operation.c tests/fabric/strict/operation.h \
    tests/fabric/strict/provider.c tests/fabric/strict/provider.h \
    tests/fabric/strict/real.c tests/fabric/strict/real.h \
    tests/fabric/strict/region.c \
    tests/fabric/strict/report.c tests/fabric/strict/report.h \
    tests/fabric/strict/transfers.c
tests_fabric_libfabric_so_1_CFLAGS = $(AM_CFLAGS) -fPIC $(FABRIC_CFLAGS)
tests_fabric_libfabric_so_1_LDFLAGS = $(module_flags) -Wl,-soname,libfabric.so.1,-z,nodelete \
    -Wl,--version-script=$(srcdir)/tests/fabric/strict/exports.map
tests_fabric_libfabric_so_1_LDADD = -ldl

tests_fabric_client_SOURCES = tests/fabric/client.c
tests_fabric_client_CFLAGS = $(AM_CFLAGS) $(FABRIC_CFLAGS)
tests_fabric_client_LDADD = -ldl
endif
