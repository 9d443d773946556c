# The build tree has the default layout of an installed one, so its programs run in place.

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) $(LIBEVENT_CFLAGS) \
    -DLIBEXEC_FROM_BIN='"$(libexec_from_bin)"' -DLIB_FROM_LIBEXEC='"$(lib_from_libexec)"' \
    -DMPIEXEC_FROM_LIB='"$(bin_from_lib)/$(mpiexec_name)"'
AM_CFLAGS = -std=c11 -pthread -ffunction-sections $(WARNINGS)
# A child that shares our memory must not run the lazy binder on its small stack, so every
# symbol is looked up at the start. Dropping the code that is never called leaves fewer of them.
# musl takes the size of a thread's stack from the program, and would otherwise give 128 KiB.
AM_LDFLAGS = -Wl,-z,now,--gc-sections,-z,stack-size=8388608
ARFLAGS = cr

# Each folder is an archive, and may use only those that follow it here.
mpiexec_archives = \
    mpiexec/tasks/libtasks.a mpiexec/pool/libpool.a \
    mpiexec/run/librun.a mpiexec/profile/libprofile.a \
    mpiexec/diagnosis/libdiagnosis.a mpiexec/scheduler/libscheduler.a \
    mpiexec/stdio/libstdio.a mpiexec/placement/libplacement.a mpiexec/lease/liblease.a \
    mpiexec/options/liboptions.a simulator/libsimulator.a
proxy_archives = \
    hydra_proxy/libhydra_proxy.a hydra_proxy/inspect/libinspect.a hydra_proxy/ranks/libranks.a \
    hydra_proxy/pmix/libpmix.a hydra_proxy/pmi/libpmi.a hydra_proxy/stdio/libstdio.a \
    hydra_proxy/node/libnode.a
common_archives = \
    overlay/liboverlay.a bootstrap/libbootstrap.a bootstrap/allocation/liballocation.a \
    bootstrap/hosts/libhosts.a control/libcontrol.a \
    topology/policy/libpolicy.a job/libjob.a process/libprocess.a pmi_wire/libpmi_wire.a \
    base/libbase.a

# For the tests and tools.
LDADD = $(mpiexec_archives) $(proxy_archives) $(common_archives) $(LIBEVENT_LIBS)

relative_path = $(shell realpath -ms --relative-to='$(1)' '$(2)')
libexec_from_bin := $(call relative_path,$(bindir),$(pkglibexecdir))
lib_from_bin := $(call relative_path,$(bindir),$(libdir))
include_from_bin := $(call relative_path,$(bindir),$(includedir))
bin_from_lib := $(call relative_path,$(libdir),$(bindir))
lib_from_libexec := $(call relative_path,$(pkglibexecdir),$(libdir))

# As --program-prefix and its like have them.
installed_name = $(shell echo $(1) | sed '$(transform)')
mpiexec_name := $(call installed_name,mpiexec)
mpirun_name := $(call installed_name,mpirun)

noinst_LIBRARIES =
include base/Makefile.inc
include control/Makefile.inc
include hydra_proxy/Makefile.inc
include hydra_proxy/inspect/Makefile.inc
include hydra_proxy/node/Makefile.inc
include hydra_proxy/pmi/Makefile.inc
include hydra_proxy/pmix/Makefile.inc
include hydra_proxy/ranks/Makefile.inc
include hydra_proxy/stdio/Makefile.inc
include job/Makefile.inc
include mpiexec/diagnosis/Makefile.inc
include mpiexec/lease/Makefile.inc
include mpiexec/options/Makefile.inc
include mpiexec/placement/Makefile.inc
include mpiexec/pool/Makefile.inc
include mpiexec/profile/Makefile.inc
include mpiexec/run/Makefile.inc
include mpiexec/scheduler/Makefile.inc
include mpiexec/stdio/Makefile.inc
include mpiexec/tasks/Makefile.inc
include overlay/Makefile.inc
include pmi_wire/Makefile.inc
include process/Makefile.inc
include simulator/Makefile.inc

bin_PROGRAMS = bin/mpiexec
bin_mpiexec_SOURCES = mpiexec/main.c
bin_mpiexec_LDADD = $(mpiexec_archives) $(common_archives) $(LIBEVENT_LIBS)
bin_mpiexec_LDFLAGS = $(AM_LDFLAGS) -Wl,--dynamic-list=$(srcdir)/mpiexec/diagnosis/mpir.exports

pkglibexec_PROGRAMS = \
    libexec/volley/hydra_proxy libexec/volley/topology.so libexec/volley/line_buffer.so
if HAVE_PMIX
pkglibexec_PROGRAMS += libexec/volley/pmix_host.so
endif
if HAVE_SODIUM
pkglibexec_PROGRAMS += libexec/volley/crypto.so
endif
if HAVE_ELFUTILS
pkglibexec_PROGRAMS += libexec/volley/crash_handler.so libexec/volley/unwinder
endif
if HAVE_EXPAT
pkglibexec_PROGRAMS += libexec/volley/xml.so
endif
if HAVE_JANSSON
pkglibexec_PROGRAMS += libexec/volley/json.so
endif

# Modules call the proxy's functions, but libpmix must not find our libevent in place of its own.
libexec_volley_hydra_proxy_SOURCES = hydra_proxy/main.c
libexec_volley_hydra_proxy_LDADD = $(proxy_archives) $(common_archives) $(LIBEVENT_LIBS)
libexec_volley_hydra_proxy_LDFLAGS = $(AM_LDFLAGS) -rdynamic -Wl,--exclude-libs,libevent_core.a

# A module's own functions win over any of the same name in the program.
module_flags = -shared -Wl,-Bsymbolic

libexec_volley_topology_so_SOURCES = $(topology_module_sources)
libexec_volley_topology_so_CFLAGS = $(AM_CFLAGS) -fPIC $(HWLOC_CFLAGS)
libexec_volley_topology_so_LDFLAGS = $(module_flags)
libexec_volley_topology_so_LDADD = $(HWLOC_LIBS)

libexec_volley_pmix_host_so_SOURCES = \
    hydra_proxy/pmix/host/calls.c \
    hydra_proxy/pmix/host/clients.c \
    hydra_proxy/pmix/host/collectives.c \
    hydra_proxy/pmix/host/events.c \
    hydra_proxy/pmix/host/host.h \
    hydra_proxy/pmix/host/modex.c \
    hydra_proxy/pmix/host/module.c hydra_proxy/pmix/host/module.h \
    hydra_proxy/pmix/host/names.c \
    hydra_proxy/pmix/host/queries.c \
    hydra_proxy/pmix/host/register.c \
    hydra_proxy/pmix/host/spawn.c \
    hydra_proxy/pmix/host/loop_lock.c hydra_proxy/pmix/host/loop_lock.h \
    hydra_proxy/pmix/host/values.c pmi_wire/spawn_keys.c
libexec_volley_pmix_host_so_CFLAGS = $(AM_CFLAGS) -fPIC $(PMIX_CFLAGS) $(HWLOC_CFLAGS)
libexec_volley_pmix_host_so_LDFLAGS = $(module_flags)
libexec_volley_pmix_host_so_LDADD = $(PMIX_LIBS) $(HWLOC_LIBS)

# mpiexec loads this one too and exports nothing, so it has its own copy of what it needs.
libexec_volley_crypto_so_SOURCES = \
    control/crypto/crypto.c control/crypto/crypto.h control/crypto/munge_credential.h \
    base/buffer.c base/error.c base/memory.c base/pack.c base/strings.c base/text.c
if HAVE_MUNGE
libexec_volley_crypto_so_SOURCES += control/crypto/munge_credential.c
else
libexec_volley_crypto_so_SOURCES += control/crypto/munge_absent.c
endif
libexec_volley_crypto_so_CFLAGS = $(AM_CFLAGS) -fPIC $(SODIUM_CFLAGS)
libexec_volley_crypto_so_LDFLAGS = $(module_flags)
libexec_volley_crypto_so_LDADD = $(SODIUM_LIBS)

libexec_volley_xml_so_SOURCES = simulator/xml/xml.c base/error.c base/memory.c
libexec_volley_xml_so_CFLAGS = $(AM_CFLAGS) -fPIC $(EXPAT_CFLAGS)
libexec_volley_xml_so_LDFLAGS = $(module_flags)
libexec_volley_xml_so_LDADD = $(EXPAT_LIBS)

libexec_volley_json_so_SOURCES = \
    mpiexec/diagnosis/json/json.c mpiexec/diagnosis/json/json.h job/profile.c \
    base/buffer.c base/error.c base/memory.c base/pack.c base/strings.c base/text.c
libexec_volley_json_so_CFLAGS = $(AM_CFLAGS) -fPIC $(JANSSON_CFLAGS)
libexec_volley_json_so_LDFLAGS = $(module_flags)
libexec_volley_json_so_LDADD = $(JANSSON_LIBS)

# It goes into the user's programs, which have no sanitizer's runtime. CFLAGS come after a target's
# own flags, so they are changed themselves.
libexec_volley_line_buffer_so_SOURCES = \
    hydra_proxy/preloaded/line_buffer.c hydra_proxy/preloaded/preload_list.h
libexec_volley_line_buffer_so_CFLAGS = $(AM_CFLAGS) -fPIC
libexec_volley_line_buffer_so_LDFLAGS = $(module_flags)
libexec_volley_line_buffer_so_LDADD =
libexec/volley/line_buffer.s%: override CFLAGS += -fno-sanitize=all

# Every rank loads it, and each segment less saves a mapping and a page fault.
libexec_volley_crash_handler_so_SOURCES = \
    hydra_proxy/preloaded/crash_handler.c hydra_proxy/preloaded/crash_record.h
libexec_volley_crash_handler_so_CFLAGS = $(AM_CFLAGS) -fPIC
libexec_volley_crash_handler_so_LDFLAGS = $(module_flags) -Wl,-z,now,-z,noseparate-code,--as-needed
libexec_volley_crash_handler_so_LDADD =
libexec/volley/crash_handler.s%: override CFLAGS += -fno-sanitize=all

check_PROGRAMS =
EXTRA_PROGRAMS =
CLEANFILES = $(EXTRA_PROGRAMS)
EXTRA_DIST = mpiexec/diagnosis/mpir.exports

include bootstrap/Makefile.inc
include bootstrap/allocation/Makefile.inc
include bootstrap/hosts/Makefile.inc
include topology/Makefile.inc
include packaging/Makefile.inc
include packaging/layout.inc
include bench/scale/Makefile.inc
include bench/Makefile.inc
include tests/unit/Makefile.inc
include tests/fuzz/Makefile.inc

if EMBEDDED_MPI
include mpi/Makefile.inc
include tests/cuda/Makefile.inc
include tests/mpi/Makefile.inc
include tests/fabric/Makefile.inc
endif
