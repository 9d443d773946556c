noinst_LIBRARIES += mpiexec/profile/libprofile.a
mpiexec_profile_libprofile_a_SOURCES = \
    mpiexec/profile/page.c mpiexec/profile/page.h \
    mpiexec/profile/profiler.c mpiexec/profile/profiler.h \
    mpiexec/profile/summary.c mpiexec/profile/summary.h \
    mpiexec/profile/units.c mpiexec/profile/units.h
