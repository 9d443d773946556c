mpi_sources +=
