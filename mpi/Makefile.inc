# The runtime: one core, compiled once for each ABI.

mpi_tables = \
    mpi/api/constants.table mpi/api/mpi.h.in \
    mpi/api/types_mpich.h.in mpi/api/types_standard.h.in \
    mpi/api/functions/attributes.table mpi/api/functions/collectives.table \
    mpi/api/functions/communicators.table mpi/api/functions/conversion.table \
    mpi/api/functions/datatypes.table mpi/api/functions/dynamic.table \
    mpi/api/functions/environment.table mpi/api/functions/errors.table \
    mpi/api/functions/groups.table mpi/api/functions/info.table mpi/api/functions/io.table \
    mpi/api/functions/one_sided.table mpi/api/functions/point_to_point.table \
    mpi/api/functions/requests.table mpi/api/functions/streams.table \
    mpi/api/functions/tools.table \
    mpi/api/functions/topologies.table \
    mpi/api/generator/entries.py mpi/api/generator/generate.py mpi/api/generator/header.py \
    mpi/api/generator/kinds.py mpi/api/generator/table.py
mpi_generated = include/mpi.h mpi/api/mpich/mpi.h mpi/api/calls.h mpi/api/entries.c

generate_mpi = $(MKDIR_P) $(@D) && $(PYTHON) -B $(srcdir)/mpi/api/generator/generate.py
keep_generated = >$@.new && mv $@.new $@

include/mpi.h: $(mpi_tables)
	$(AM_V_GEN)$(generate_mpi) standard $(keep_generated)
mpi/api/mpich/mpi.h: $(mpi_tables)
	$(AM_V_GEN)$(generate_mpi) mpich $(keep_generated)
mpi/api/calls.h: $(mpi_tables)
	$(AM_V_GEN)$(generate_mpi) calls $(keep_generated)
mpi/api/entries.c: $(mpi_tables)
	$(AM_V_GEN)$(generate_mpi) entries $(keep_generated)

BUILT_SOURCES = $(mpi_generated)
CLEANFILES += $(mpi_generated)
EXTRA_DIST += $(mpi_tables)
nodist_include_HEADERS = include/mpi.h

mpi_sources = \
    base/buffer.c base/error.c base/memory.c base/pack.c base/strings.c base/table.c base/text.c \
    base/dial.c base/interfaces.c base/socket.c \
    pmi_wire/codec.c pmi_wire/command.c pmi_wire/wait_record.c pmi_wire/extensions.c \
    pmi_wire/mapping.c pmi_wire/spawn_keys.c process/library.c \
    process/descriptors.c process/loopback.c process/procfs.c process/oom.c

include mpi/api/Makefile.inc
include mpi/coll/Makefile.inc
include mpi/coll/messages/Makefile.inc
include mpi/coll/node/Makefile.inc
include mpi/coll/schedule/Makefile.inc
include mpi/comm/Makefile.inc
include mpi/datatype/Makefile.inc
include mpi/datatype/derived/Makefile.inc
include mpi/datatype/op/Makefile.inc
include mpi/dynamic/Makefile.inc
include mpi/init/Makefile.inc
include mpi/io/Makefile.inc
include mpi/object/Makefile.inc
include mpi/p2p/Makefile.inc
include mpi/rma/Makefile.inc
include mpi/stream/Makefile.inc
include mpi/tools/Makefile.inc
include mpi/transport/Makefile.inc
include mpi/transport/shm/Makefile.inc
include mpi/transport/tcp/Makefile.inc
include mpi/util/Makefile.inc
include mpi/wireup/Makefile.inc

sanitizers = $(filter -fsanitize=%,$(CFLAGS))
mpi_cflags = $(AM_CFLAGS) -fPIC -fvisibility=hidden
# clang leaves a sanitizer's runtime out of shared objects.
mpi_ldflags = -shared -Wl,-soname,$(@F) -Wl,-Bsymbolic $(if $(sanitizers),,-z defs)

mpi_standarddir = $(libdir)
mpi_standard_PROGRAMS = lib/libmpi_abi.so.1
lib_libmpi_abi_so_1_SOURCES = $(mpi_sources)
nodist_lib_libmpi_abi_so_1_SOURCES = mpi/api/entries.c
lib_libmpi_abi_so_1_CPPFLAGS = $(AM_CPPFLAGS) -Iinclude
lib_libmpi_abi_so_1_CFLAGS = $(mpi_cflags)
lib_libmpi_abi_so_1_LDFLAGS = $(mpi_ldflags)
lib_libmpi_abi_so_1_LDADD = -lm

# Out of the linker's way: only mpiexec --embedded-mpi uses it.
mpi_privatedir = $(libdir)/volley
mpi_private_PROGRAMS = lib/volley/libmpi.so.12 lib/volley/libmpich.so.12
lib_volley_libmpi_so_12_SOURCES = $(mpi_sources)
nodist_lib_volley_libmpi_so_12_SOURCES = mpi/api/entries.c
lib_volley_libmpi_so_12_CPPFLAGS = $(AM_CPPFLAGS) -Impi/api/mpich
lib_volley_libmpi_so_12_CFLAGS = $(mpi_cflags)
lib_volley_libmpi_so_12_LDFLAGS = $(mpi_ldflags)
lib_volley_libmpi_so_12_LDADD = -lm

# Debian's name for the same. It holds no code, so that a process never has two runtimes.
lib_volley_libmpich_so_12_SOURCES =
lib_volley_libmpich_so_12_LDFLAGS = $(mpi_ldflags) -Wl,--no-as-needed,-rpath,'$$ORIGIN'
lib_volley_libmpich_so_12_LDADD = lib/volley/libmpi.so.12

include mpi/wireup/modules/Makefile.inc
include mpi/wrappers/Makefile.inc
