noinst_LIBRARIES += mpiexec/placement/libplacement.a
mpiexec_placement_libplacement_a_SOURCES = \
    mpiexec/placement/arrange_hosts.c mpiexec/placement/arrange_hosts.h \
    mpiexec/placement/build_spec.c mpiexec/placement/build_spec.h \
    mpiexec/placement/choose_bcast.c mpiexec/placement/choose_bcast.h \
    mpiexec/placement/choose_binding.c mpiexec/placement/choose_binding.h \
    mpiexec/placement/choose_hosts.c mpiexec/placement/choose_hosts.h \
    mpiexec/placement/choose_slots.c mpiexec/placement/choose_slots.h \
    mpiexec/placement/dry_run.c mpiexec/placement/dry_run.h \
    mpiexec/placement/nodes.c mpiexec/placement/nodes.h \
    mpiexec/placement/numbering.c mpiexec/placement/numbering.h \
    mpiexec/placement/place_job.c mpiexec/placement/place_job.h \
    mpiexec/placement/placement.c mpiexec/placement/placement.h \
    mpiexec/placement/pool_share.c mpiexec/placement/pool_share.h \
    mpiexec/placement/simulated_hosts.c mpiexec/placement/simulated_hosts.h \
    mpiexec/placement/spawn_info.c mpiexec/placement/spawn_info.h \
    mpiexec/placement/task_size.c mpiexec/placement/task_size.h
