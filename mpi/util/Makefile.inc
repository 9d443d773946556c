noinst_LIBRARIES += mpi/util/libutil.a
mpi_util_libutil_a_SOURCES = \
    mpi/util/arguments.h \
    mpi/util/compiler.h \
    mpi/util/cvars.c mpi/util/cvars.h mpi/util/cvars.table \
    mpi/util/match_index.c mpi/util/match_index.h \
    mpi/util/readiness.c mpi/util/readiness.h \
    mpi/util/simulated_clock.c mpi/util/simulated_clock.h \
    mpi/util/thread_facts.c mpi/util/thread_facts.h \
    mpi/util/thread_idle.c mpi/util/thread_idle.h \
    mpi/util/threads.c mpi/util/threads.h \
    mpi/util/timing.c mpi/util/timing.h
