# "make bench-scale" builds and runs the simulation that docs/scale.md describes.

# The unit tests run these too, at a small size and with the allocator left alone.
scale_sources = \
    bench/scale/actor.c bench/scale/actor.h \
    bench/scale/bounds.c bench/scale/bounds.h \
    bench/scale/meter.c bench/scale/meter.h \
    bench/scale/simulation.c bench/scale/simulation.h \
    bench/scale/wire.c bench/scale/wire.h

EXTRA_PROGRAMS = bench/scale/simulate
CLEANFILES += $(EXTRA_PROGRAMS)
bench_scale_simulate_SOURCES = $(scale_sources) bench/scale/heap.c bench/scale/main.c

bench-scale: bench/scale/simulate
	@bench/scale/simulate

.PHONY: bench-scale
