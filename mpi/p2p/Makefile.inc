noinst_LIBRARIES += mpi/p2p/libp2p.a
mpi_p2p_libp2p_a_SOURCES = \
    mpi/p2p/background_send.c mpi/p2p/background_send.h \
    mpi/p2p/credit.c mpi/p2p/credit.h \
    mpi/p2p/deadlock_report.c mpi/p2p/deadlock_report.h \
    mpi/p2p/endpoint.c mpi/p2p/endpoint.h \
    mpi/p2p/failures.c mpi/p2p/failures.h \
    mpi/p2p/finalize.c mpi/p2p/finalize.h \
    mpi/p2p/freed_comms.c mpi/p2p/freed_comms.h \
    mpi/p2p/gathering.c mpi/p2p/gathering.h \
    mpi/p2p/matching.c mpi/p2p/matching.h \
    mpi/p2p/nontemporal.c mpi/p2p/nontemporal.h \
    mpi/p2p/pipeline.c mpi/p2p/pipeline.h \
    mpi/p2p/progress_thread.c mpi/p2p/progress_thread.h \
    mpi/p2p/protocol.h \
    mpi/p2p/protocol_receive.c \
    mpi/p2p/protocol_send.c \
    mpi/p2p/rendezvous.c \
    mpi/p2p/request.c mpi/p2p/request.h \
    mpi/p2p/revocable.c mpi/p2p/revocable.h \
    mpi/p2p/send_cancel.c \
    mpi/p2p/simulation.c mpi/p2p/simulation.h \
    mpi/p2p/transfer.c mpi/p2p/transfer.h \
    mpi/p2p/vci.c mpi/p2p/vci.h \
    mpi/p2p/waiting.c mpi/p2p/waiting.h

# A wide load of fields that were just stored singly waits for all earlier stores, and so for those
# into another core's memory. That is a quarter of the time of a small message.
mpi/p2p/%.o: AM_CFLAGS += -fno-tree-slp-vectorize
