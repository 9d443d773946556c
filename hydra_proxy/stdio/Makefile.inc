noinst_LIBRARIES += hydra_proxy/stdio/libstdio.a
hydra_proxy_stdio_libstdio_a_SOURCES = \
    hydra_proxy/stdio/input.c hydra_proxy/stdio/input.h \
    hydra_proxy/stdio/output.c hydra_proxy/stdio/output.h \
    hydra_proxy/stdio/pipe_scan.c hydra_proxy/stdio/pipe_scan.h
