libvolley_a_SOURCES += \
    hydra_proxy/pmix/pmix_listener.c hydra_proxy/pmix/pmix_listener.h \
    hydra_proxy/pmix/pmix_relay.c hydra_proxy/pmix/pmix_relay.h \
    hydra_proxy/pmix/pmix_variables.c hydra_proxy/pmix/pmix_variables.h
