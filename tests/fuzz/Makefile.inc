# "make fuzz" runs each libFuzzer target for FUZZ_SECONDS; "make fuzz-pmi" runs one. New inputs and
# findings go to tests/fuzz/work in the build tree. To repeat a finding, give its file to the target.

FUZZ_SECONDS = 20
EXTRA_DIST += tests/fuzz/seeds tests/unit/topology/uneven.xml

if FUZZERS
fuzz_runs = \
    fuzz-allocation fuzz-binding fuzz-command_line fuzz-config_file fuzz-control fuzz-hostfile \
    fuzz-hostlist fuzz-inspection fuzz-mapping fuzz-oom fuzz-option_value fuzz-pmi fuzz-pool \
    fuzz-platform fuzz-rankfile
fuzz_sources = tests/fuzz/fuzz.c tests/fuzz/fuzz.h
fuzz_host_sources = $(fuzz_sources) tests/fuzz/hosts.c tests/fuzz/hosts.h

EXTRA_PROGRAMS += \
    tests/fuzz/allocation tests/fuzz/binding tests/fuzz/command_line tests/fuzz/config_file \
    tests/fuzz/control tests/fuzz/hostfile tests/fuzz/hostlist tests/fuzz/inspection \
    tests/fuzz/mapping tests/fuzz/oom tests/fuzz/option_value tests/fuzz/pmi tests/fuzz/rankfile \
    tests/fuzz/platform tests/fuzz/pool tests/fuzz/write_seeds

tests_fuzz_allocation_SOURCES = tests/fuzz/allocation.c $(fuzz_host_sources)
tests_fuzz_allocation_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_binding_SOURCES = tests/fuzz/binding.c $(topology_module_sources) $(fuzz_sources)
tests_fuzz_binding_CFLAGS = $(AM_CFLAGS) $(HWLOC_CFLAGS) -DSOURCE_ROOT='"$(abs_top_srcdir)"'
tests_fuzz_binding_LDADD = $(LDADD) $(HWLOC_LIBS)
tests_fuzz_binding_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_command_line_SOURCES = tests/fuzz/command_line.c $(fuzz_host_sources)
tests_fuzz_command_line_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_config_file_SOURCES = tests/fuzz/config_file.c $(fuzz_sources)
tests_fuzz_config_file_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_control_SOURCES = tests/fuzz/control.c $(fuzz_sources)
tests_fuzz_control_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_hostfile_SOURCES = tests/fuzz/hostfile.c $(fuzz_host_sources)
tests_fuzz_hostfile_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_hostlist_SOURCES = tests/fuzz/hostlist.c $(fuzz_host_sources)
tests_fuzz_hostlist_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_mapping_SOURCES = tests/fuzz/mapping.c $(fuzz_sources)
tests_fuzz_mapping_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_inspection_SOURCES = tests/fuzz/inspection.c $(fuzz_sources)
tests_fuzz_inspection_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_oom_SOURCES = tests/fuzz/oom.c $(fuzz_sources)
tests_fuzz_oom_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_option_value_SOURCES = tests/fuzz/option_value.c $(fuzz_sources)
tests_fuzz_option_value_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_platform_SOURCES = tests/fuzz/platform.c $(fuzz_sources)
tests_fuzz_platform_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_pmi_SOURCES = tests/fuzz/pmi.c tests/unit/fake_pmi_host.c $(fuzz_sources)
tests_fuzz_pmi_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_pool_SOURCES = tests/fuzz/pool.c $(fuzz_sources)
tests_fuzz_pool_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_rankfile_SOURCES = tests/fuzz/rankfile.c $(fuzz_sources)
tests_fuzz_rankfile_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_write_seeds_SOURCES = tests/fuzz/write_seeds.c

fuzz: $(fuzz_runs)

fuzz-control fuzz-inspection: fuzz-seeds

fuzz-seeds: tests/fuzz/write_seeds
	@$(MKDIR_P) tests/fuzz/work/control tests/fuzz/work/inspection
	@$< tests/fuzz/work

$(fuzz_runs): fuzz-%: tests/fuzz/%
	@$(MKDIR_P) tests/fuzz/work/$*
	@$< -max_total_time=$(FUZZ_SECONDS) -timeout=60 -artifact_prefix=tests/fuzz/work/$*- \
	    tests/fuzz/work/$* $(wildcard $(srcdir)/tests/fuzz/seeds/$*) 2>tests/fuzz/work/$*.log || \
	    { tail -n 100 tests/fuzz/work/$*.log >&2; exit 1; }
	@echo "$@: $$(tail -n 1 tests/fuzz/work/$*.log)"
else
fuzz:
	@echo 'make fuzz needs a build configured with "CC=clang --enable-fuzzers"' >&2
	@exit 1
endif

clean-local:
	rm -rf tests/fuzz/work

.PHONY: fuzz fuzz-seeds $(fuzz_runs)
