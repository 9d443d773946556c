# Both the programs and the module have a copy of these.
topology_common_sources = \
    topology/level.c topology/level.h \
    topology/ranges.c topology/ranges.h \
    topology/rules.h \
    topology/slots.c topology/slots.h

libvolley_a_SOURCES += \
    $(topology_common_sources) \
    topology/policy.c topology/policy.h \
    topology/spelling.c topology/spelling.h \
    topology/topology.h

# These need hwloc, and base/'s buffer, error, memory, strings and text.
topology_module_sources = \
    $(topology_common_sources) \
    topology/deal.c topology/deal.h \
    topology/domains.c topology/domains.h \
    topology/draw.c topology/draw.h \
    topology/gpu_driver.c topology/gpu_driver.h \
    topology/gpus.c topology/gpus.h \
    topology/hardware.c topology/hardware.h \
    topology/masks.c topology/masks.h \
    topology/nearest.c topology/nearest.h \
    topology/shares.c topology/shares.h \
    topology/topology.c topology/topology.h \
    topology/visible.c topology/visible.h
