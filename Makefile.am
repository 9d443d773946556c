# The build tree has the default layout of an installed one, so its programs run in place.

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) $(LIBEVENT_CFLAGS) \
    -DLIBEXEC_FROM_BIN='"$(libexec_from_bin)"' -DLIB_FROM_LIBEXEC='"$(lib_from_libexec)"' \
    -DMPIEXEC_FROM_LIB='"$(bin_from_lib)/$(mpiexec_name)"'
AM_CFLAGS = -std=c11 -pthread -ffunction-sections $(WARNINGS)
# A child that shares our memory must not run the lazy binder on its small stack, so every
# symbol is looked up at the start. Dropping the code that is never called leaves fewer of them.
AM_LDFLAGS = -Wl,-z,now,--gc-sections
ARFLAGS = cr
LDADD = libvolley.a $(LIBEVENT_LIBS)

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

# Everything but the main functions, for the programs and the tests to link with.
noinst_LIBRARIES = libvolley.a
libvolley_a_SOURCES = \
    base/affinity.h \
    base/buffer.c base/buffer.h \
    base/clock.h \
    base/connection.c base/connection.h \
    base/error.c base/error.h \
    base/hash.h \
    base/list.h \
    base/loop.c base/loop.h \
    base/memory.c base/memory.h \
    base/oom_evidence.h \
    base/pack.c base/pack.h \
    base/strings.c base/strings.h \
    base/table.c base/table.h \
    base/text.c base/text.h \
    process/descriptors.c process/descriptors.h \
    process/family.c process/family.h \
    process/foreign_libraries.h \
    process/guard.c process/guard.h \
    process/library.c process/library.h \
    process/limits.c process/limits.h \
    process/line_buffer.h \
    process/numbered.c process/numbered.h \
    process/oom.c process/oom.h \
    process/loopback.c process/loopback.h \
    process/program.c process/program.h \
    process/scratch.c process/scratch.h \
    process/signals.c process/signals.h \
    process/start.c process/start.h \
    job/census.c job/census.h \
    job/dialect.h \
    job/fence.c job/fence.h \
    job/kvs.c job/kvs.h \
    job/namelist.c job/namelist.h \
    job/nodeset.c job/nodeset.h \
    job/proc.h \
    job/rank_ranges.c job/rank_ranges.h \
    job/rankmap.c job/rankmap.h \
    job/roster.c job/roster.h \
    job/spec.c job/spec.h \
    control/channel.c control/channel.h \
    control/dialer.c control/dialer.h \
    control/frame.c control/frame.h \
    control/handshake.c control/handshake.h \
    control/interfaces.c control/interfaces.h \
    control/listener.c control/listener.h \
    control/message.c control/message.h \
    control/node_runs.c control/node_runs.h \
    control/outflow.c control/outflow.h \
    control/pulse.c control/pulse.h \
    control/ssh_socket.c control/ssh_socket.h \
    control/transcript.c control/transcript.h \
    control/tree.c control/tree.h \
    pmi_wire/codec.c pmi_wire/codec.h \
    pmi_wire/command.c pmi_wire/command.h \
    pmi_wire/extensions.c pmi_wire/extensions.h \
    pmi_wire/server.c pmi_wire/server.h \
    pmi_wire/server_pmi1.c \
    pmi_wire/server_pmi2.c \
    pmi_wire/session.h \
    pmi_wire/spawn.c pmi_wire/spawn.h \
    pmi_wire/spawn_keys.c pmi_wire/spawn_keys.h \
    pmi_wire/wait_record.c pmi_wire/wait_record.h \
    hydra_proxy/absence.c hydra_proxy/absence.h \
    hydra_proxy/backtrace.c hydra_proxy/backtrace.h \
    hydra_proxy/batch.c hydra_proxy/batch.h \
    hydra_proxy/bulletin.c hydra_proxy/bulletin.h \
    hydra_proxy/check_in.c hydra_proxy/check_in.h \
    hydra_proxy/command.c hydra_proxy/command.h \
    hydra_proxy/echoes.c hydra_proxy/echoes.h \
    hydra_proxy/embedded.c hydra_proxy/embedded.h \
    hydra_proxy/ending.c hydra_proxy/ending.h \
    hydra_proxy/environment.c hydra_proxy/environment.h \
    hydra_proxy/exit_merger.c hydra_proxy/exit_merger.h \
    hydra_proxy/from_children.c hydra_proxy/from_children.h \
    hydra_proxy/from_parent.c hydra_proxy/from_parent.h \
    hydra_proxy/gathering.c hydra_proxy/gathering.h \
    hydra_proxy/gpu_choice.c hydra_proxy/gpu_choice.h \
    hydra_proxy/input.c hydra_proxy/input.h \
    hydra_proxy/inspector.c hydra_proxy/inspector.h \
    hydra_proxy/leftovers.c hydra_proxy/leftovers.h \
    hydra_proxy/line_buffering.c hydra_proxy/line_buffering.h \
    hydra_proxy/link.c hydra_proxy/link.h \
    hydra_proxy/links.c hydra_proxy/links.h \
    hydra_proxy/machine.c hydra_proxy/machine.h \
    hydra_proxy/merger.c hydra_proxy/merger.h \
    hydra_proxy/module.c hydra_proxy/module.h \
    hydra_proxy/node.c hydra_proxy/node.h \
    hydra_proxy/oom_watch.c hydra_proxy/oom_watch.h \
    hydra_proxy/output.c hydra_proxy/output.h \
    hydra_proxy/peek.c hydra_proxy/peek.h \
    hydra_proxy/pmi_client.c hydra_proxy/pmi_client.h \
    hydra_proxy/pmi_service.c hydra_proxy/pmi_service.h \
    hydra_proxy/pmix_door.c hydra_proxy/pmix_door.h \
    hydra_proxy/pmix_variables.c hydra_proxy/pmix_variables.h \
    hydra_proxy/preload.c hydra_proxy/preload.h \
    hydra_proxy/proxy.c hydra_proxy/proxy.h hydra_proxy/proxy_state.h \
    hydra_proxy/rank_states.c hydra_proxy/rank_states.h \
    hydra_proxy/rank_variables.c hydra_proxy/rank_variables.h \
    hydra_proxy/ranks.c hydra_proxy/ranks.h \
    hydra_proxy/ranks_context.h \
    hydra_proxy/relay.c hydra_proxy/relay.h \
    hydra_proxy/stacks.c hydra_proxy/stacks.h \
    hydra_proxy/trust.c hydra_proxy/trust.h \
    hydra_proxy/wireup.c hydra_proxy/wireup.h \
    mpiexec/arrange_hosts.c mpiexec/arrange_hosts.h \
    mpiexec/census_text.c mpiexec/census_text.h \
    mpiexec/choose_binding.c mpiexec/choose_binding.h \
    mpiexec/choose_dialect.c mpiexec/choose_dialect.h \
    mpiexec/choose_hosts.c mpiexec/choose_hosts.h \
    mpiexec/choose_slots.c mpiexec/choose_slots.h \
    mpiexec/console.c mpiexec/console.h \
    mpiexec/departures.c mpiexec/departures.h \
    mpiexec/describe.c mpiexec/describe.h \
    mpiexec/dispatch.c mpiexec/dispatch.h \
    mpiexec/duration.c mpiexec/duration.h \
    mpiexec/feed.c mpiexec/feed.h \
    mpiexec/hatch.c mpiexec/hatch.h \
    mpiexec/help.c mpiexec/help.h \
    mpiexec/inspection.c mpiexec/inspection.h \
    mpiexec/labels.c mpiexec/labels.h \
    mpiexec/launch.c mpiexec/launch.h \
    mpiexec/lifecycle.c mpiexec/lifecycle.h \
    mpiexec/linked_mpi.c mpiexec/linked_mpi.h \
    mpiexec/mca.c mpiexec/mca.h \
    mpiexec/mca_files.c mpiexec/mca_files.h \
    mpiexec/mca_hosts.c mpiexec/mca_hosts.h \
    mpiexec/mca_sources.c mpiexec/mca_sources.h \
    mpiexec/mpir.c mpiexec/mpir.h \
    mpiexec/muster.c mpiexec/muster.h \
    mpiexec/names.c mpiexec/names.h \
    mpiexec/nodes.c mpiexec/nodes.h \
    mpiexec/number_lists.c mpiexec/number_lists.h \
    mpiexec/numbering.c mpiexec/numbering.h \
    mpiexec/open_mpi_version.c mpiexec/open_mpi_version.h \
    mpiexec/option_dialects.c \
    mpiexec/option_directives.c \
    mpiexec/option_names.c \
    mpiexec/option_values.c mpiexec/option_values.h \
    mpiexec/options.c mpiexec/options.h \
    mpiexec/output_style.c mpiexec/output_style.h \
    mpiexec/outputs.c mpiexec/outputs.h \
    mpiexec/parser.c mpiexec/parser.h \
    mpiexec/pattern.c mpiexec/pattern.h \
    mpiexec/place_job.c mpiexec/place_job.h \
    mpiexec/placement.c mpiexec/placement.h \
    mpiexec/preview.c mpiexec/preview.h \
    mpiexec/probation.c mpiexec/probation.h \
    mpiexec/reader.c mpiexec/reader.h \
    mpiexec/report.c mpiexec/report.h mpiexec/report_contents.h \
    mpiexec/request.c mpiexec/request.h \
    mpiexec/run.c mpiexec/run.h \
    mpiexec/secret_file.c mpiexec/secret_file.h \
    mpiexec/spawn_info.c mpiexec/spawn_info.h \
    mpiexec/startup.c mpiexec/startup.h \
    mpiexec/status_line.c mpiexec/status_line.h \
    mpiexec/steps.c mpiexec/steps.h \
    mpiexec/summons.c mpiexec/summons.h \
    mpiexec/task_size.c mpiexec/task_size.h \
    mpiexec/visit.c mpiexec/visit.h \
    mpiexec/witnesses.c mpiexec/witnesses.h \
    mpiexec/words.c mpiexec/words.h \
    mpiexec/writer.c mpiexec/writer.h

bin_PROGRAMS = bin/mpiexec
bin_mpiexec_SOURCES = mpiexec/main.c
bin_mpiexec_LDFLAGS = $(AM_LDFLAGS) -Wl,--dynamic-list=$(srcdir)/mpiexec/mpir.exports

pkglibexec_PROGRAMS = \
    libexec/volley/hydra_proxy libexec/volley/topology.so libexec/volley/pmix_host.so \
    libexec/volley/crypto.so libexec/volley/json.so libexec/volley/line_buffer.so

# Modules call the proxy's functions, but libpmix must not find our libevent in place of its own.
libexec_volley_hydra_proxy_SOURCES = hydra_proxy/main.c
libexec_volley_hydra_proxy_LDFLAGS = $(AM_LDFLAGS) -rdynamic -Wl,--exclude-libs,libevent_core.a

# A module's own functions win over any of the same name in the program.
module_flags = -shared -Wl,-Bsymbolic

libexec_volley_topology_so_SOURCES = $(topology_module_sources)
libexec_volley_topology_so_CFLAGS = $(AM_CFLAGS) -fPIC $(HWLOC_CFLAGS)
libexec_volley_topology_so_LDFLAGS = $(module_flags)
libexec_volley_topology_so_LDADD = $(HWLOC_LIBS)

libexec_volley_pmix_host_so_SOURCES = \
    hydra_proxy/pmix_host/calls.c \
    hydra_proxy/pmix_host/clients.c \
    hydra_proxy/pmix_host/collectives.c \
    hydra_proxy/pmix_host/events.c \
    hydra_proxy/pmix_host/host.h \
    hydra_proxy/pmix_host/modex.c \
    hydra_proxy/pmix_host/module.c hydra_proxy/pmix_host/module.h \
    hydra_proxy/pmix_host/names.c \
    hydra_proxy/pmix_host/queries.c \
    hydra_proxy/pmix_host/register.c \
    hydra_proxy/pmix_host/spawn.c \
    hydra_proxy/pmix_host/turn.c hydra_proxy/pmix_host/turn.h \
    hydra_proxy/pmix_host/values.c pmi_wire/spawn_keys.c
libexec_volley_pmix_host_so_CFLAGS = $(AM_CFLAGS) -fPIC $(PMIX_CFLAGS) $(HWLOC_CFLAGS)
libexec_volley_pmix_host_so_LDFLAGS = $(module_flags)
libexec_volley_pmix_host_so_LDADD = $(PMIX_LIBS) $(HWLOC_LIBS)

# mpiexec loads this one too and exports nothing, so it has its own copy of what it needs.
libexec_volley_crypto_so_SOURCES = \
    control/crypto/crypto.c control/crypto/crypto.h \
    control/crypto/munge_credential.c control/crypto/munge_credential.h \
    base/buffer.c base/error.c base/memory.c base/pack.c base/strings.c base/text.c
libexec_volley_crypto_so_CFLAGS = $(AM_CFLAGS) -fPIC $(SODIUM_CFLAGS)
libexec_volley_crypto_so_LDFLAGS = $(module_flags)
libexec_volley_crypto_so_LDADD = $(SODIUM_LIBS)

libexec_volley_json_so_SOURCES = \
    mpiexec/json/json.c mpiexec/json/json.h base/buffer.c base/memory.c
libexec_volley_json_so_CFLAGS = $(AM_CFLAGS) -fPIC $(JANSSON_CFLAGS)
libexec_volley_json_so_LDFLAGS = $(module_flags)
libexec_volley_json_so_LDADD = $(JANSSON_LIBS)

# It goes into the user's programs, which have no sanitizer's runtime. CFLAGS come after a target's
# own flags, so they are changed themselves.
libexec_volley_line_buffer_so_SOURCES = hydra_proxy/preloaded/line_buffer.c
libexec_volley_line_buffer_so_CFLAGS = $(AM_CFLAGS) -fPIC
libexec_volley_line_buffer_so_LDFLAGS = $(module_flags)
libexec_volley_line_buffer_so_LDADD =
libexec/volley/line_buffer.s%: override CFLAGS += -fno-sanitize=all

check_PROGRAMS =
EXTRA_PROGRAMS =
CLEANFILES = $(EXTRA_PROGRAMS)
EXTRA_DIST = mpiexec/mpir.exports

include bootstrap/Makefile.inc
include topology/Makefile.inc
include packaging/Makefile.inc
include packaging/layout.inc
include bench/scale/Makefile.inc
include bench/Makefile.inc
include tests/unit/Makefile.inc
include tests/fuzz/Makefile.inc

if EMBEDDED_MPI
include mpi/Makefile.inc
include tests/mpi/Makefile.inc
endif
