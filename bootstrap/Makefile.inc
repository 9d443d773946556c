noinst_LIBRARIES += bootstrap/libbootstrap.a
bootstrap_libbootstrap_a_SOURCES = \
    bootstrap/launcher.c bootstrap/launcher.h \
    bootstrap/proxy_args.c bootstrap/proxy_args.h \
    bootstrap/scheduler_command.c bootstrap/scheduler_command.h
