noinst_LIBRARIES += hydra_proxy/inspect/libinspect.a
hydra_proxy_inspect_libinspect_a_SOURCES = \
    hydra_proxy/inspect/backtrace.c hydra_proxy/inspect/backtrace.h \
    hydra_proxy/inspect/inspector.c hydra_proxy/inspect/inspector.h \
    hydra_proxy/inspect/rank_states.c hydra_proxy/inspect/rank_states.h \
    hydra_proxy/inspect/stacks.c hydra_proxy/inspect/stacks.h
