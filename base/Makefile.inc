noinst_LIBRARIES += base/libbase.a
base_libbase_a_SOURCES = \
    base/affinity.h \
    base/buffer.c base/buffer.h \
    base/clock.h \
    base/connection.c base/connection.h \
    base/dial.c base/dial.h \
    base/error.c base/error.h \
    base/hash.h \
    base/idset.c base/idset.h \
    base/interfaces.c base/interfaces.h \
    base/list.h \
    base/loop.c base/loop.h \
    base/memory.c base/memory.h \
    base/oom_evidence.h \
    base/pack.c base/pack.h \
    base/retry.h \
    base/socket.c base/socket.h \
    base/stdio_guard.h \
    base/strings.c base/strings.h \
    base/table.c base/table.h \
    base/text.c base/text.h \
    base/user_socket.c base/user_socket.h
