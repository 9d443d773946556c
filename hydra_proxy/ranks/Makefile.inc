noinst_LIBRARIES += hydra_proxy/ranks/libranks.a
hydra_proxy_ranks_libranks_a_SOURCES = \
    hydra_proxy/ranks/bcast_copies.c hydra_proxy/ranks/bcast_copies.h \
    hydra_proxy/ranks/command.c hydra_proxy/ranks/command.h \
    hydra_proxy/ranks/crash_preload.c hydra_proxy/ranks/crash_preload.h \
    hydra_proxy/ranks/early_exit.c hydra_proxy/ranks/early_exit.h \
    hydra_proxy/ranks/embedded_mpi.c hydra_proxy/ranks/embedded_mpi.h \
    hydra_proxy/ranks/line_buffering.c hydra_proxy/ranks/line_buffering.h \
    hydra_proxy/ranks/missing_wdir.c hydra_proxy/ranks/missing_wdir.h \
    hydra_proxy/ranks/ml_server.c hydra_proxy/ranks/ml_server.h \
    hydra_proxy/ranks/ml_variables.c hydra_proxy/ranks/ml_variables.h \
    hydra_proxy/ranks/oom_watch.c hydra_proxy/ranks/oom_watch.h \
    hydra_proxy/ranks/orphans.c hydra_proxy/ranks/orphans.h \
    hydra_proxy/ranks/port_reservation.c hydra_proxy/ranks/port_reservation.h \
    hydra_proxy/ranks/preload.c hydra_proxy/ranks/preload.h \
    hydra_proxy/ranks/rank_profile.c hydra_proxy/ranks/rank_profile.h \
    hydra_proxy/ranks/rank_variables.c hydra_proxy/ranks/rank_variables.h \
    hydra_proxy/ranks/ranks.c hydra_proxy/ranks/ranks.h \
    hydra_proxy/ranks/ranks_context.h \
    hydra_proxy/ranks/signal_dedup.c hydra_proxy/ranks/signal_dedup.h \
    hydra_proxy/ranks/start_queue.c hydra_proxy/ranks/start_queue.h \
    hydra_proxy/ranks/start_report.c hydra_proxy/ranks/start_report.h
