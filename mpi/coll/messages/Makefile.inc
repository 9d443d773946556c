mpi_sources += \
    mpi/coll/messages/algorithms.h \
    mpi/coll/messages/recursive_doubling.c \
    mpi/coll/messages/team_bcast.c \
    mpi/coll/messages/team_reduce.c
