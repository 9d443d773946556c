# What the library loads only when it needs libpmix or hwloc. Each has its own copy of base/.

mpi_module_sources = base/buffer.c base/error.c base/memory.c base/text.c
mpi_private_PROGRAMS += lib/volley/locator.so
if HAVE_PMIX
mpi_private_PROGRAMS += lib/volley/pmix_client.so
endif

lib_volley_pmix_client_so_SOURCES = \
    mpi/wireup/modules/pmix_client.c \
    mpi/wireup/modules/pmix_dynamic.c mpi/wireup/modules/pmix_dynamic.h \
    base/strings.c base/table.c pmi_wire/extensions.c pmi_wire/spawn_keys.c \
    $(mpi_module_sources)
lib_volley_pmix_client_so_CFLAGS = $(AM_CFLAGS) $(mpi_cflags) $(PMIX_CFLAGS)
lib_volley_pmix_client_so_LDFLAGS = $(module_flags)
lib_volley_pmix_client_so_LDADD = $(PMIX_LIBS)

lib_volley_locator_so_SOURCES = \
    mpi/wireup/modules/locator.c $(mpi_module_sources)
lib_volley_locator_so_CFLAGS = $(AM_CFLAGS) $(mpi_cflags) $(HWLOC_CFLAGS)
lib_volley_locator_so_LDFLAGS = $(module_flags)
lib_volley_locator_so_LDADD = $(HWLOC_LIBS)
