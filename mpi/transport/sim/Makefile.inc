noinst_LIBRARIES += mpi/transport/sim/libsim.a
mpi_transport_sim_libsim_a_SOURCES = mpi/transport/sim/sim.c mpi/transport/sim/sim.h

# It goes into the user's programs, as line_buffer.so does.
mpi_private_PROGRAMS += lib/volley/simulated_sleep.so
lib_volley_simulated_sleep_so_SOURCES = hydra_proxy/preloaded/simulated_sleep.c
lib_volley_simulated_sleep_so_CFLAGS = $(AM_CFLAGS) -fPIC
lib_volley_simulated_sleep_so_LDFLAGS = -shared
lib_volley_simulated_sleep_so_LDADD =
lib/volley/simulated_sleep.s%: override CFLAGS += -fno-sanitize=all
