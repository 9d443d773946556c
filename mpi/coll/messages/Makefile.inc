noinst_LIBRARIES += mpi/coll/messages/libmessages.a
mpi_coll_messages_libmessages_a_SOURCES = \
    mpi/coll/messages/algorithms.h \
    mpi/coll/messages/recursive_doubling.c \
    mpi/coll/messages/team_bcast.c \
    mpi/coll/messages/team_reduce.c
