noinst_LIBRARIES += bootstrap/hosts/libhosts.a
bootstrap_hosts_libhosts_a_SOURCES = \
    bootstrap/hosts/aliases.c bootstrap/hosts/aliases.h \
    bootstrap/hosts/etc_hosts.c bootstrap/hosts/etc_hosts.h \
    bootstrap/hosts/host_name.c bootstrap/hosts/host_name.h \
    bootstrap/hosts/hostfile.c bootstrap/hosts/hostfile.h \
    bootstrap/hosts/hostlist.c bootstrap/hosts/hostlist.h \
    bootstrap/hosts/locality.c bootstrap/hosts/locality.h \
    bootstrap/hosts/rankfile.c bootstrap/hosts/rankfile.h \
    bootstrap/hosts/textfile.c bootstrap/hosts/textfile.h
