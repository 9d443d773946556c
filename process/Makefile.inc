noinst_LIBRARIES += process/libprocess.a
process_libprocess_a_SOURCES = \
    process/descendants.c process/descendants.h \
    process/descriptors.c process/descriptors.h \
    process/guard.c process/guard.h \
    process/library.c process/library.h \
    process/limits.c process/limits.h \
    process/line_buffer.h \
    process/loopback.c process/loopback.h \
    process/oom.c process/oom.h \
    process/procfs.c process/procfs.h \
    process/program.c process/program.h \
    process/scratch.c process/scratch.h \
    process/signals.c process/signals.h \
    process/start.c process/start.h
