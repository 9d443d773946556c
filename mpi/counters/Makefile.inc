noinst_LIBRARIES += mpi/counters/libcounters.a
mpi_counters_libcounters_a_SOURCES = mpi/counters/counters.c mpi/counters/counters.h

# It also goes into other MPIs' programs, which have no sanitizer's runtime.
mpi/counters/%.o: override CFLAGS += -fno-sanitize=all
