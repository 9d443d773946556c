mpi_sources += \
    mpi/p2p/buffered.c mpi/p2p/buffered.h \
    mpi/p2p/bulk.c mpi/p2p/bulk.h \
    mpi/p2p/channel.c mpi/p2p/channel.h \
    mpi/p2p/credit.c mpi/p2p/credit.h \
    mpi/p2p/endpoint.c mpi/p2p/endpoint.h \
    mpi/p2p/freed_comms.c mpi/p2p/freed_comms.h \
    mpi/p2p/losses.c mpi/p2p/losses.h \
    mpi/p2p/matching.c mpi/p2p/matching.h \
    mpi/p2p/parting.c mpi/p2p/parting.h \
    mpi/p2p/partitioned.c \
    mpi/p2p/probe.c \
    mpi/p2p/progress_thread.c mpi/p2p/progress_thread.h \
    mpi/p2p/protocol.h \
    mpi/p2p/receive.c \
    mpi/p2p/receiving.c \
    mpi/p2p/revocable.c mpi/p2p/revocable.h \
    mpi/p2p/routes.c mpi/p2p/routes.h \
    mpi/p2p/send.c \
    mpi/p2p/send_cancel.c \
    mpi/p2p/sending.c \
    mpi/p2p/sendrecv.c \
    mpi/p2p/stall.c mpi/p2p/stall.h \
    mpi/p2p/standstill.c mpi/p2p/standstill.h \
    mpi/p2p/thread_facts.c mpi/p2p/thread_facts.h \
    mpi/p2p/transfer.c mpi/p2p/transfer.h \
    mpi/p2p/transfer_request.c mpi/p2p/transfer_request.h \
    mpi/p2p/waiting.c mpi/p2p/waiting.h
