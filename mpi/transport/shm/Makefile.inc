noinst_LIBRARIES += mpi/transport/shm/libshm.a
mpi_transport_shm_libshm_a_SOURCES = \
    mpi/transport/shm/alloc_mem.c mpi/transport/shm/alloc_mem.h \
    mpi/transport/shm/cma.c mpi/transport/shm/cma.h \
    mpi/transport/shm/copy_tuner.c mpi/transport/shm/copy_tuner.h \
    mpi/transport/shm/cpu_sharing.c mpi/transport/shm/cpu_sharing.h \
    mpi/transport/shm/doorbell.c mpi/transport/shm/doorbell.h \
    mpi/transport/shm/fd_passing.c mpi/transport/shm/fd_passing.h \
    mpi/transport/shm/free_list.c mpi/transport/shm/free_list.h \
    mpi/transport/shm/node_socket.c mpi/transport/shm/node_socket.h \
    mpi/transport/shm/overflow.c mpi/transport/shm/overflow.h \
    mpi/transport/shm/own_memory.c mpi/transport/shm/own_memory.h \
    mpi/transport/shm/port_memory.c mpi/transport/shm/port_memory.h \
    mpi/transport/shm/process_vm.c mpi/transport/shm/process_vm.h \
    mpi/transport/shm/queue.h \
    mpi/transport/shm/reply_buffers.c mpi/transport/shm/reply_buffers.h \
    mpi/transport/shm/ring_lease.c mpi/transport/shm/ring_lease.h \
    mpi/transport/shm/shm.c mpi/transport/shm/shm.h \
    mpi/transport/shm/shm_receive.c mpi/transport/shm/shm_send.c \
    mpi/transport/shm/shm_segment.c mpi/transport/shm/shm_segment.h \
    mpi/transport/shm/staging_ring.c mpi/transport/shm/staging_ring.h
