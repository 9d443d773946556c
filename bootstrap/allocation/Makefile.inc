noinst_LIBRARIES += bootstrap/allocation/liballocation.a
bootstrap_allocation_liballocation_a_SOURCES = \
    bootstrap/allocation/allocation.c bootstrap/allocation/allocation.h \
    bootstrap/allocation/allocation_lists.c \
    bootstrap/allocation/allocation_pbs.c \
    bootstrap/allocation/allocation_readers.h \
    bootstrap/allocation/allocation_slurm.c \
    bootstrap/allocation/slurm_caller.c bootstrap/allocation/slurm_caller.h \
    bootstrap/allocation/slurm_gres.c bootstrap/allocation/slurm_gres.h
