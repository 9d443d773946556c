# The MPI library: one core, which is linked with the entry points of each ABI.

# Each folder is an archive, and may use only those that follow it here.
mpi_archives = \
    mpi/init/libinit.a mpi/tools/libtools.a mpi/dynamic/libdynamic.a mpi/stream/libstream.a \
    mpi/counters/libcounters.a \
    mpi/io/libio.a mpi/io/view/libview.a mpi/io/disk/libdisk.a \
    mpi/rma/calls/libcalls.a mpi/rma/librma.a mpi/comm/libcomm.a mpi/coll/libcoll.a \
    mpi/coll/node/libnode.a mpi/coll/messages/libmessages.a mpi/coll/schedule/libschedule.a \
    mpi/p2p/calls/libcalls.a mpi/p2p/libp2p.a mpi/transport/network/libnetwork.a \
    mpi/transport/ofi/libofi.a mpi/transport/tcp/libtcp.a mpi/transport/socket/libsocket.a \
    mpi/transport/sim/libsim.a mpi/transport/shm/libshm.a mpi/transport/libtransport.a \
    mpi/datatype/op/libop.a mpi/datatype/derived/libderived.a mpi/datatype/libdatatype.a \
    mpi/object/libobject.a mpi/device/libdevice.a mpi/wireup/libwireup.a mpi/util/libutil.a \
    mpi/libcommon.a

# The library's own position-independent copy of what it shares with the launcher.
noinst_LIBRARIES += mpi/libcommon.a
mpi_libcommon_a_CFLAGS = $(AM_CFLAGS) $(mpi_cflags)
mpi_libcommon_a_SOURCES = \
    base/buffer.c base/error.c base/idset.c base/memory.c base/pack.c base/strings.c \
    base/table.c base/text.c \
    base/dial.c base/interfaces.c base/socket.c base/user_socket.c \
    pmi_wire/codec.c pmi_wire/command.c pmi_wire/wait_record.c pmi_wire/extensions.c \
    pmi_wire/mapping.c pmi_wire/spawn_keys.c process/library.c \
    process/descriptors.c process/loopback.c process/procfs.c process/oom.c

include mpi/api/Makefile.inc
include mpi/coll/Makefile.inc
include mpi/coll/messages/Makefile.inc
include mpi/coll/node/Makefile.inc
include mpi/coll/schedule/Makefile.inc
include mpi/comm/Makefile.inc
include mpi/counters/Makefile.inc
include mpi/datatype/Makefile.inc
include mpi/datatype/derived/Makefile.inc
include mpi/datatype/op/Makefile.inc
include mpi/dynamic/Makefile.inc
include mpi/init/Makefile.inc
include mpi/io/Makefile.inc
include mpi/io/disk/Makefile.inc
include mpi/io/view/Makefile.inc
include mpi/object/Makefile.inc
include mpi/p2p/Makefile.inc
include mpi/p2p/calls/Makefile.inc
include mpi/rma/Makefile.inc
include mpi/rma/calls/Makefile.inc
include mpi/stream/Makefile.inc
include mpi/tools/Makefile.inc
include mpi/transport/Makefile.inc
include mpi/transport/network/Makefile.inc
include mpi/transport/ofi/Makefile.inc
include mpi/transport/shm/Makefile.inc
include mpi/transport/socket/Makefile.inc
include mpi/transport/tcp/Makefile.inc
include mpi/util/Makefile.inc
include mpi/wireup/Makefile.inc

sanitizers = $(filter -fsanitize=%,$(CFLAGS))
mpi_cflags = -fPIC -fvisibility=hidden
# Programs copy exported variables at load, so only functions may be bound to our own.
# clang leaves a sanitizer's runtime out of shared objects.
mpi_ldflags = -shared -Wl,-soname,$(@F) -Wl,-Bsymbolic-functions \
    $(if $(sanitizers),,-z defs)

# The flags of every folder's archive.
mpi/%.o: AM_CPPFLAGS += -Impi/api/core
mpi/%.o: AM_CFLAGS += $(mpi_cflags)

mpi_standarddir = $(libdir)
mpi_standard_PROGRAMS = lib/libmpi_abi.so.1
lib_libmpi_abi_so_1_SOURCES = $(mpi_standard_sources)
nodist_lib_libmpi_abi_so_1_SOURCES = mpi/api/standard/entries.c
lib_libmpi_abi_so_1_CPPFLAGS = $(AM_CPPFLAGS) -iquote mpi/api/standard
lib_libmpi_abi_so_1_LDFLAGS = $(mpi_ldflags)
lib_libmpi_abi_so_1_LDADD = mpi/api/counted/libstandard.a $(mpi_archives) -lm

# Out of the linker's way: only mpiexec --embedded-mpi uses it.
mpi_privatedir = $(libdir)/volley
mpi_private_PROGRAMS = lib/volley/libmpi.so.12
lib_volley_libmpi_so_12_SOURCES = $(mpi_mpich_sources)
nodist_lib_volley_libmpi_so_12_SOURCES = mpi/api/mpich/entries.c
lib_volley_libmpi_so_12_CPPFLAGS = $(AM_CPPFLAGS) -iquote mpi/api/mpich
lib_volley_libmpi_so_12_LDFLAGS = $(mpi_ldflags)
lib_volley_libmpi_so_12_LDADD = mpi/api/counted/libmpich.a $(mpi_archives) -lm

mpi_private_PROGRAMS += lib/volley/libmpi.so.40
lib_volley_libmpi_so_40_SOURCES = $(mpi_ompi_sources)
nodist_lib_volley_libmpi_so_40_SOURCES = mpi/api/ompi/entries.c
lib_volley_libmpi_so_40_CPPFLAGS = $(AM_CPPFLAGS) -iquote mpi/api/ompi
lib_volley_libmpi_so_40_LDFLAGS = $(mpi_ldflags)
lib_volley_libmpi_so_40_LDADD = mpi/api/counted/libompi.a $(mpi_archives) -lm

# Programs copy the variables of these files, whose sizes a sanitizer would change.
mpi/api/abi/%-fortran_status.o: override CFLAGS += -fno-sanitize=all
mpi/api/abi/%-mpich_fortran.o: override CFLAGS += -fno-sanitize=all
mpi/api/abi/%-ompi_globals.o: override CFLAGS += -fno-sanitize=all

include mpi/api/counted/Makefile.inc
include mpi/api/fortran/Makefile.inc
include mpi/audit/Makefile.inc
include mpi/device/Makefile.inc
include mpi/transport/sim/Makefile.inc
include mpi/wireup/modules/Makefile.inc
include mpi/wrappers/Makefile.inc
