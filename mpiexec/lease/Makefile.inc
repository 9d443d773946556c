noinst_LIBRARIES += mpiexec/lease/liblease.a
mpiexec_lease_liblease_a_SOURCES = \
    mpiexec/lease/lease.c mpiexec/lease/lease.h \
    mpiexec/lease/pool_link.c mpiexec/lease/pool_link.h \
    mpiexec/lease/pool_terms.c mpiexec/lease/pool_terms.h
