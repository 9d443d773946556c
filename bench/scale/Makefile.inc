# "make bench-scale" counts the messages of real jobs, as docs/scale.md describes. The end-to-end
# tests use the same programs: mpiexec and the proxy with a counter linked in, in a tree of their own.

scale_programs = \
    bench/scale/bin/mpiexec bench/scale/libexec/volley/hydra_proxy bench/scale/bin/wire-up
scale_modules = bench/scale/libexec/volley/topology.so
counter_flags = -Wl,--wrap=frames_encode,--wrap=frames_decode

check_PROGRAMS += $(scale_programs)
check_DATA = $(scale_modules)
CLEANFILES += $(scale_modules)
EXTRA_DIST += bench/scale/traffic.py

bench_scale_bin_mpiexec_SOURCES = $(bin_mpiexec_SOURCES) bench/scale/counter.c
bench_scale_bin_mpiexec_LDFLAGS = $(bin_mpiexec_LDFLAGS) $(counter_flags)
bench_scale_libexec_volley_hydra_proxy_SOURCES = \
    $(libexec_volley_hydra_proxy_SOURCES) bench/scale/counter.c
bench_scale_libexec_volley_hydra_proxy_LDFLAGS = \
    $(libexec_volley_hydra_proxy_LDFLAGS) $(counter_flags)
bench_scale_bin_wire_up_SOURCES = bench/wire-up.c

bench/scale/libexec/volley/topology.so: libexec/volley/topology.so
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cp libexec/volley/topology.so $@

bench-scale: $(scale_programs) $(scale_modules)
	@$(srcdir)/bench/scale/traffic.py bench/scale/bin

.PHONY: bench-scale
