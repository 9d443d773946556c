noinst_LIBRARIES += hydra_proxy/pmi/libpmi.a
hydra_proxy_pmi_libpmi_a_SOURCES = \
    hydra_proxy/pmi/foreign_clients.c hydra_proxy/pmi/foreign_clients.h \
    hydra_proxy/pmi/pmi_connection.c hydra_proxy/pmi/pmi_connection.h \
    hydra_proxy/pmi/pmi_reconnect.c hydra_proxy/pmi/pmi_reconnect.h \
    hydra_proxy/pmi/pmi_service.c hydra_proxy/pmi/pmi_service.h \
    hydra_proxy/pmi/wireup.c hydra_proxy/pmi/wireup.h
