topology_module_sources += \
    topology/cpus/assign.c topology/cpus/assign.h \
    topology/cpus/claims.c topology/cpus/claims.h \
    topology/cpus/distribute.c topology/cpus/distribute.h \
    topology/cpus/domains.c topology/cpus/domains.h \
    topology/cpus/hardware.c topology/cpus/hardware.h \
    topology/cpus/masks.c topology/cpus/masks.h \
    topology/cpus/parts.c topology/cpus/parts.h \
    topology/cpus/ranking.c topology/cpus/ranking.h \
    topology/cpus/shares.c topology/cpus/shares.h \
    topology/cpus/usable.c topology/cpus/usable.h
