noinst_LIBRARIES += overlay/liboverlay.a
overlay_liboverlay_a_SOURCES = \
    overlay/bcast_file.c overlay/bcast_file.h \
    overlay/census_reduce.c overlay/census_reduce.h \
    overlay/child.c overlay/child.h \
    overlay/children.c overlay/children.h \
    overlay/exit_merger.c overlay/exit_merger.h \
    overlay/job_secret.c overlay/job_secret.h \
    overlay/merger.c overlay/merger.h
