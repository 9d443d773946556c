# The stand-in for the CUDA driver, and the layer that marks buffers for it. See README.md.

check_PROGRAMS += tests/cuda/lib/libcuda.so.1 tests/cuda/lib/marking.so tests/cuda/lib/plug_in.so

tests_cuda_lib_libcuda_so_1_SOURCES = \
    tests/cuda/api.h tests/cuda/stand_in.h \
    tests/cuda/stand_in/blocks.c tests/cuda/stand_in/blocks.h \
    tests/cuda/stand_in/contexts.c tests/cuda/stand_in/copies.c \
    tests/cuda/stand_in/driver.c tests/cuda/stand_in/driver.h \
    tests/cuda/stand_in/events.c tests/cuda/stand_in/execution.c tests/cuda/stand_in/ipc.c \
    tests/cuda/stand_in/memory.c tests/cuda/stand_in/signalling.c \
    tests/cuda/stand_in/streams.c tests/cuda/stand_in/streams.h
tests_cuda_lib_libcuda_so_1_CFLAGS = $(AM_CFLAGS) -fPIC -fvisibility=hidden
# Its threads and its checks at exit outlast a dlclose.
tests_cuda_lib_libcuda_so_1_LDFLAGS = -shared -Wl,-soname,libcuda.so.1,-z,nodelete
tests_cuda_lib_libcuda_so_1_LDADD =

tests_cuda_lib_marking_so_SOURCES = tests/cuda/marking/marking.c tests/cuda/marking/marking.h
nodist_tests_cuda_lib_marking_so_SOURCES = tests/cuda/marking/wrappers.c
tests_cuda_lib_marking_so_CPPFLAGS = $(AM_CPPFLAGS) -Iinclude
tests_cuda_lib_marking_so_CFLAGS = $(AM_CFLAGS) -fPIC
tests_cuda_lib_marking_so_LDFLAGS = -shared -Wl,-rpath,'$$ORIGIN'
tests_cuda_lib_marking_so_LDADD = tests/cuda/lib/libcuda.so.1

tests_cuda_lib_plug_in_so_SOURCES = tests/cuda/plug_in.c
tests_cuda_lib_plug_in_so_CFLAGS = $(AM_CFLAGS) -fPIC
tests_cuda_lib_plug_in_so_LDFLAGS = -shared
tests_cuda_lib_plug_in_so_LDADD =

tests/cuda/marking/wrappers.c: tests/cuda/marking/generate.py $(mpi_tables)
	$(AM_V_GEN)$(call run_generator,PYTHONPATH=$(srcdir)/mpi/api/generator $(PYTHON) -B $<)
generator_inputs += tests/cuda/marking/generate.py
generator_outputs += tests/cuda/marking/wrappers.c

CLEANFILES += tests/cuda/marking/wrappers.c
EXTRA_DIST += \
    tests/cuda/README.md tests/cuda/check-declarations tests/cuda/declarations.cpp \
    tests/cuda/marking/generate.py tests/cuda/with_cupy.py
