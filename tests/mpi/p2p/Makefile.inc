mpi_test_sources += \
    tests/mpi/p2p/bytes.c tests/mpi/p2p/bytes.h \
    tests/mpi/p2p/cancel.c \
    tests/mpi/p2p/fabric.c \
    tests/mpi/p2p/floods.c \
    tests/mpi/p2p/long_queues.c \
    tests/mpi/p2p/many_senders.c \
    tests/mpi/p2p/matching.c \
    tests/mpi/p2p/modes.c \
    tests/mpi/p2p/network.c \
    tests/mpi/p2p/partitioned.c \
    tests/mpi/p2p/progress.c \
    tests/mpi/p2p/signals.h \
    tests/mpi/p2p/threads.c \
    tests/mpi/p2p/victims.c
