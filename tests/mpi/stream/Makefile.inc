mpi_test_sources += \
    tests/mpi/stream/streams.c
