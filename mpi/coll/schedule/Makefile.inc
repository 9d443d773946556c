noinst_LIBRARIES += mpi/coll/schedule/libschedule.a
mpi_coll_schedule_libschedule_a_SOURCES = \
    mpi/coll/schedule/blocks.c mpi/coll/schedule/blocks.h \
    mpi/coll/schedule/reduction.c mpi/coll/schedule/reduction.h \
    mpi/coll/schedule/schedule.c mpi/coll/schedule/schedule.h \
    mpi/coll/schedule/steps.c mpi/coll/schedule/steps.h \
    mpi/coll/schedule/team.h \
    mpi/coll/schedule/tree.c mpi/coll/schedule/tree.h
