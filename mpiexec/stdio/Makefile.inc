noinst_LIBRARIES += mpiexec/stdio/libstdio.a
mpiexec_stdio_libstdio_a_SOURCES = \
    mpiexec/stdio/console.c mpiexec/stdio/console.h \
    mpiexec/stdio/labels.c mpiexec/stdio/labels.h \
    mpiexec/stdio/output_routing.c mpiexec/stdio/output_routing.h \
    mpiexec/stdio/output_thread.c mpiexec/stdio/output_thread.h \
    mpiexec/stdio/status_line.c mpiexec/stdio/status_line.h \
    mpiexec/stdio/stdin_forward.c mpiexec/stdio/stdin_forward.h \
    mpiexec/stdio/stdin_thread.c mpiexec/stdio/stdin_thread.h
