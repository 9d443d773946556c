# The counting of calls for each ABI, and the wrappers that bring it to other MPIs' libraries.

mpi_counted_sources = \
    mpi/api/counted/traffic.c mpi/api/counted/traffic.h \
    mpi/api/counted/world_ranks.c mpi/api/counted/world_ranks.h

noinst_LIBRARIES += mpi/api/counted/libstandard.a
mpi_api_counted_libstandard_a_SOURCES = $(mpi_counted_sources)
nodist_mpi_api_counted_libstandard_a_SOURCES = mpi/api/standard/counted.c
mpi_api_counted_libstandard_a_CPPFLAGS = -Iinclude $(AM_CPPFLAGS)

noinst_LIBRARIES += mpi/api/counted/libmpich.a
mpi_api_counted_libmpich_a_SOURCES = $(mpi_counted_sources)
nodist_mpi_api_counted_libmpich_a_SOURCES = mpi/api/mpich/counted.c
mpi_api_counted_libmpich_a_CPPFLAGS = -Impi/api/mpich $(AM_CPPFLAGS)

noinst_LIBRARIES += mpi/api/counted/libompi.a
mpi_api_counted_libompi_a_SOURCES = $(mpi_counted_sources)
nodist_mpi_api_counted_libompi_a_SOURCES = mpi/api/ompi/counted.c
mpi_api_counted_libompi_a_CPPFLAGS = -Impi/api/ompi $(AM_CPPFLAGS)

if HAVE_GLIBC
noinst_LIBRARIES += mpi/api/counted/libwrapped.a
mpi_private_PROGRAMS += lib/volley/profile_mpich.so lib/volley/profile_ompi.so
endif
mpi_api_counted_libwrapped_a_SOURCES = \
    mpi/api/counted/wrapped.c mpi/api/counted/wrapped.h base/buffer.c base/memory.c base/table.c
mpi_api_counted_libwrapped_a_CFLAGS = $(AM_CFLAGS) $(mpi_cflags)

# The wrappers need a library of this soname, for which mpi/audit/wrapping.c gives the real one.
mpi/api/counted/placeholder.so:
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && \
	    $(CC) -shared -nostdlib -Wl,-soname,volley-wrapped-mpi -x c /dev/null -o $@
CLEANFILES += mpi/api/counted/placeholder.so

# mpi/audit/wrapping.c knows them by their sonames, and counts their symbols in the older hash table.
mpi_wrapper_ldflags = \
    -shared -Wl,-soname,$(@F),-Bsymbolic-functions,--no-as-needed,--hash-style=both
mpi_wrapper_libraries = \
    mpi/counters/libcounters.a mpi/api/counted/libwrapped.a mpi/api/counted/placeholder.so

lib_volley_profile_mpich_so_SOURCES =
nodist_lib_volley_profile_mpich_so_SOURCES = mpi/api/mpich/wrappers.c
lib_volley_profile_mpich_so_CPPFLAGS = -Impi/api/mpich $(AM_CPPFLAGS)
lib_volley_profile_mpich_so_LDFLAGS = $(mpi_wrapper_ldflags)
lib_volley_profile_mpich_so_LDADD = mpi/api/counted/libmpich.a $(mpi_wrapper_libraries)

lib_volley_profile_ompi_so_SOURCES =
nodist_lib_volley_profile_ompi_so_SOURCES = mpi/api/ompi/wrappers.c
lib_volley_profile_ompi_so_CPPFLAGS = -Impi/api/ompi $(AM_CPPFLAGS)
lib_volley_profile_ompi_so_LDFLAGS = $(mpi_wrapper_ldflags)
lib_volley_profile_ompi_so_LDADD = mpi/api/counted/libompi.a $(mpi_wrapper_libraries)

# Other MPIs' programs have no sanitizer's runtime.
mpi/api/counted/%.o: override CFLAGS += -fno-sanitize=all
lib/volley/profile_mpich.s%: override CFLAGS += -fno-sanitize=all
lib/volley/profile_ompi.s%: override CFLAGS += -fno-sanitize=all
base/mpi_api_counted_%.o: override CFLAGS += -fno-sanitize=all
# Each generated function is a few calls, which more optimizing would not shorten.
mpi/api/%-counted.o: override CFLAGS += -fno-sanitize=all -O1 -g1
mpi/api/%-wrappers.o: override CFLAGS += -fno-sanitize=all -O1 -g1
