noinst_LIBRARIES += hydra_proxy/libhydra_proxy.a
hydra_proxy_libhydra_proxy_a_SOURCES = \
    hydra_proxy/check_in.c hydra_proxy/check_in.h \
    hydra_proxy/from_children.c hydra_proxy/from_children.h \
    hydra_proxy/from_parent.c hydra_proxy/from_parent.h \
    hydra_proxy/proxy.c hydra_proxy/proxy.h \
    hydra_proxy/proxy_state.h \
    hydra_proxy/shutdown.c hydra_proxy/shutdown.h \
    hydra_proxy/tunnels.c hydra_proxy/tunnels.h
