noinst_LIBRARIES += hydra_proxy/pmix/libpmix.a
hydra_proxy_pmix_libpmix_a_SOURCES = \
    hydra_proxy/pmix/pmix_listener.c hydra_proxy/pmix/pmix_listener.h \
    hydra_proxy/pmix/pmix_relay.c hydra_proxy/pmix/pmix_relay.h \
    hydra_proxy/pmix/pmix_variables.c hydra_proxy/pmix/pmix_variables.h
