# "make bench" repeats every measurement, on a copy of this build that all users can read. It needs
# root. BENCH_FLAGS go to bench/compare. A part that misses a target does not stop the others.

BENCH_PARTS = launch nodes pool mpi wide tcp fabric mpi4py imb many-ranks bindings applications \
    profile simulate scale

# Not the folder itself, which make would take for the target below.
EXTRA_DIST += bench/compare bench/inputs bench/job-rate \
    $(wildcard $(srcdir)/bench/*.c $(srcdir)/bench/*.F90 $(srcdir)/bench/*.py \
        $(srcdir)/bench/mpi/*.[ch])

bench: all
	@stage=$$(mktemp -d /tmp/volley-bench.XXXXXX) && trap 'rm -rf "$$stage"' EXIT && \
	chmod 755 "$$stage" && umask 022 && \
	$(MAKE) -s install DESTDIR="$$stage" program_transform_name=s,x,x, >/dev/null || exit; \
	status=0; \
	for part in $(filter-out scale,$(BENCH_PARTS)); do \
	    $(srcdir)/bench/compare $$part "$$stage$(exec_prefix)" $(BENCH_FLAGS) || status=1; \
	done; \
	$(if $(filter scale,$(BENCH_PARTS)),$(MAKE) -s bench-scale || status=1;) \
	exit $$status

.PHONY: bench
