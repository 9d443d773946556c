noinst_LIBRARIES += bootstrap/libbootstrap.a
bootstrap_libbootstrap_a_SOURCES = \
    bootstrap/aliases.c bootstrap/aliases.h \
    bootstrap/allocation.c bootstrap/allocation.h \
    bootstrap/allocation_lists.c \
    bootstrap/allocation_pbs.c \
    bootstrap/allocation_readers.h \
    bootstrap/allocation_slurm.c \
    bootstrap/host_name.c bootstrap/host_name.h \
    bootstrap/hostfile.c bootstrap/hostfile.h \
    bootstrap/hostlist.c bootstrap/hostlist.h \
    bootstrap/hosts_file.c bootstrap/hosts_file.h \
    bootstrap/launcher.c bootstrap/launcher.h \
    bootstrap/locality.c bootstrap/locality.h \
    bootstrap/rankfile.c bootstrap/rankfile.h \
    bootstrap/scheduler_command.c bootstrap/scheduler_command.h \
    bootstrap/slurm_caller.c bootstrap/slurm_caller.h \
    bootstrap/slurm_gres.c bootstrap/slurm_gres.h \
    bootstrap/textfile.c bootstrap/textfile.h \
    bootstrap/proxy_args.c bootstrap/proxy_args.h
