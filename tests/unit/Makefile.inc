# One program holds every test. "tests/unit/unit_tests fence" runs those of test_fence.c.

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/unit_tests
tests_unit_unit_tests_CFLAGS = $(AM_CFLAGS) $(CMOCKA_CFLAGS) $(HWLOC_CFLAGS)
tests_unit_unit_tests_LDADD = $(LDADD) $(CMOCKA_LIBS) $(HWLOC_LIBS)
tests_unit_unit_tests_SOURCES = \
    tests/unit/check.c tests/unit/check.h \
    tests/unit/command_line.c tests/unit/command_line.h \
    tests/unit/fake_pmi_host.c tests/unit/fake_pmi_host.h \
    tests/unit/fence_tree.c tests/unit/fence_tree.h \
    tests/unit/pmi_script.c tests/unit/pmi_script.h \
    tests/unit/random.c tests/unit/random.h \
    tests/unit/main.c \
    tests/unit/test_allocation.c \
    tests/unit/test_allocator.c \
    tests/unit/test_buffer.c \
    tests/unit/test_environment.c \
    tests/unit/test_fence.c \
    tests/unit/test_frame.c \
    tests/unit/test_hosts.c \
    tests/unit/test_idset.c \
    tests/unit/test_kvs.c \
    tests/unit/test_launcher.c \
    tests/unit/test_lifecycle.c \
    tests/unit/test_mapping.c \
    tests/unit/test_message.c \
    tests/unit/test_namelist.c \
    tests/unit/test_oom.c \
    tests/unit/test_options.c \
    tests/unit/test_credit.c \
    tests/unit/test_dial.c \
    tests/unit/test_pack.c \
    tests/unit/test_placement.c \
    tests/unit/test_pmi1.c \
    tests/unit/test_pmi2.c \
    tests/unit/test_pmi_codec.c \
    tests/unit/test_pmi_spawn.c \
    tests/unit/test_procfs.c \
    tests/unit/test_profile.c \
    tests/unit/test_rankfile.c \
    tests/unit/test_rankmap.c \
    tests/unit/test_scale.c \
    tests/unit/test_spec.c \
    tests/unit/test_table.c \
    tests/unit/test_text.c \
    tests/unit/test_tree.c
tests_unit_unit_tests_SOURCES += \
    $(topology_module_sources) \
    tests/unit/topology/machines.c tests/unit/topology/machines.h \
    tests/unit/topology/test_binding.c \
    tests/unit/topology/test_defaults.c \
    tests/unit/topology/test_dialects.c \
    tests/unit/topology/test_gpus.c \
    tests/unit/topology/test_hardware.c \
    tests/unit/topology/test_policy.c

check-local: tests/unit/unit_tests
	tests/unit/unit_tests
else
check-local:
	@echo "cmocka is missing: install libcmocka-dev (Debian, Ubuntu) or libcmocka-devel" \
	    "(Fedora, RHEL), and run configure again" >&2
	@exit 1
endif
