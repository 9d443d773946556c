# Both the programs and the module have a copy of these.
topology_common_sources = \
    topology/policy/binding.h \
    topology/policy/level.c topology/policy/level.h \
    topology/policy/ranges.c topology/policy/ranges.h \
    topology/policy/rules.c topology/policy/rules.h \
    topology/policy/slots.c topology/policy/slots.h

noinst_LIBRARIES += topology/policy/libpolicy.a
topology_policy_libpolicy_a_SOURCES = \
    $(topology_common_sources) \
    topology/policy/intel.c topology/policy/intel.h \
    topology/policy/policy.c topology/policy/policy.h \
    topology/policy/policy_parse.c topology/policy/policy_parse.h \
    topology/policy/reconcile.c topology/policy/reconcile.h
