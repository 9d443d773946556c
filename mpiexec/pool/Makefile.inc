noinst_LIBRARIES += mpiexec/pool/libpool.a
mpiexec_pool_libpool_a_SOURCES = \
    mpiexec/pool/agents.c mpiexec/pool/agents.h \
    mpiexec/pool/allocator.c mpiexec/pool/allocator.h \
    mpiexec/pool/pool.c mpiexec/pool/pool.h \
    mpiexec/pool/pool_command.c mpiexec/pool/pool_command.h \
    mpiexec/pool/pool_hosts.c mpiexec/pool/pool_hosts.h \
    mpiexec/pool/queue.c mpiexec/pool/queue.h \
    mpiexec/pool/queue_text.c mpiexec/pool/queue_text.h \
    mpiexec/pool/relay.c mpiexec/pool/relay.h \
    mpiexec/pool/server.c mpiexec/pool/server.h
