# Both the programs and the module have a copy of these.
topology_common_sources = \
    topology/level.c topology/level.h \
    topology/ranges.c topology/ranges.h \
    topology/rules.c topology/rules.h \
    topology/slots.c topology/slots.h

noinst_LIBRARIES += topology/libtopology.a
topology_libtopology_a_SOURCES = \
    $(topology_common_sources) \
    topology/intel.c topology/intel.h \
    topology/policy.c topology/policy.h \
    topology/reconcile.c topology/reconcile.h \
    topology/policy_parse.c topology/policy_parse.h \
    topology/topology.h

# These need hwloc, and base/'s buffer, error, memory, strings and text.
topology_module_sources = \
    $(topology_common_sources) \
    topology/assign.c topology/assign.h \
    topology/claims.c topology/claims.h \
    topology/distribute.c topology/distribute.h \
    topology/domains.c topology/domains.h \
    topology/draw.c topology/draw.h \
    topology/gpu_driver.c topology/gpu_driver.h \
    topology/gpus.c topology/gpus.h \
    topology/hardware.c topology/hardware.h \
    topology/masks.c topology/masks.h \
    topology/nearest.c topology/nearest.h \
    topology/parts.c topology/parts.h \
    topology/ranking.c topology/ranking.h \
    topology/shares.c topology/shares.h \
    topology/topology.c topology/topology.h \
    topology/usable.c topology/usable.h \
    topology/visible.c topology/visible.h
