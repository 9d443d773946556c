noinst_LIBRARIES += hydra_proxy/inspect/libinspect.a
hydra_proxy_inspect_libinspect_a_SOURCES = \
    hydra_proxy/inspect/backtrace.c hydra_proxy/inspect/backtrace.h \
    hydra_proxy/inspect/crashes.c hydra_proxy/inspect/crashes.h \
    hydra_proxy/inspect/inspector.c hydra_proxy/inspect/inspector.h \
    hydra_proxy/inspect/rank_states.c hydra_proxy/inspect/rank_states.h \
    hydra_proxy/inspect/stack_tool.c hydra_proxy/inspect/stack_tool.h \
    hydra_proxy/inspect/stacks.c hydra_proxy/inspect/stacks.h

libexec_volley_unwinder_SOURCES = \
    hydra_proxy/inspect/unwinder/frames.c hydra_proxy/inspect/unwinder/frames.h \
    hydra_proxy/inspect/unwinder/main.c \
    hydra_proxy/inspect/unwinder/python.c hydra_proxy/inspect/unwinder/python.h \
    base/buffer.c base/error.c base/memory.c base/strings.c base/text.c process/procfs.c
libexec_volley_unwinder_CFLAGS = $(AM_CFLAGS) -fPIE $(ELFUTILS_CFLAGS)
# It takes on a rank's addresses, so it needs random ones of its own, and no sanitizer's shadow.
libexec_volley_unwinder_LDFLAGS = $(AM_LDFLAGS) -pie
libexec_volley_unwinder_LDADD = $(ELFUTILS_LIBS)
libexec/volley/unwinde%: override CFLAGS += -fno-sanitize=all
