mpi_test_sources +=
