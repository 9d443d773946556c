noinst_LIBRARIES += mpiexec/run/librun.a
mpiexec_run_librun_a_SOURCES = \
    mpiexec/run/bcast_source.c mpiexec/run/bcast_source.h \
    mpiexec/run/engine_server.c mpiexec/run/engine_server.h \
    mpiexec/run/launch_progress.c mpiexec/run/launch_progress.h \
    mpiexec/run/lifecycle.c mpiexec/run/lifecycle.h \
    mpiexec/run/lost_peers.c mpiexec/run/lost_peers.h \
    mpiexec/run/main_loop.c mpiexec/run/main_loop.h \
    mpiexec/run/name_service.c mpiexec/run/name_service.h \
    mpiexec/run/pending_spawn.c mpiexec/run/pending_spawn.h \
    mpiexec/run/proxy_messages.c mpiexec/run/proxy_messages.h \
    mpiexec/run/rank_exit.c mpiexec/run/rank_exit.h \
    mpiexec/run/run.c mpiexec/run/run.h \
    mpiexec/run/run_event.c mpiexec/run/run_event.h \
    mpiexec/run/start_job.c mpiexec/run/start_job.h \
    mpiexec/run/start_nodes.c mpiexec/run/start_nodes.h
