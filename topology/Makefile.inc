include topology/policy/Makefile.inc

# The module needs hwloc, and takes what it needs of base/ from the proxy.
topology_module_sources = \
    $(topology_common_sources) \
    topology/draw.c topology/draw.h \
    topology/pool_node.c topology/pool_node.h \
    topology/topology.c topology/topology.h

include topology/cpus/Makefile.inc
include topology/gpus/Makefile.inc
