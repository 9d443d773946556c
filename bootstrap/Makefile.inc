libvolley_a_SOURCES += \
    bootstrap/allocation.c bootstrap/allocation.h \
    bootstrap/allocation_lists.c \
    bootstrap/allocation_readers.h \
    bootstrap/allocation_slurm.c
